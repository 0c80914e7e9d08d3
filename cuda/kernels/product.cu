/* Matrix products through cuBLAS. It is column-major, so it sees each of our arrays transposed, and computes
 * the transposed result from the operands in the other order. The heads are its batch. */
#include "cuda/kernels/kernels.cuh"

struct matrix {
    float *data;
    int leading;
    long long head_stride;
    cublasOperation_t op;
};

static matrix by_columns(tg_tensor tensor, int heads, cublasOperation_t op)
{
    return {tg_at(tensor, 0), tensor.stride, tensor.columns / heads, op};
}

static matrix by_rows(tg_tensor tensor, int heads, cublasOperation_t op)
{
    return {tg_at(tensor, 0), tensor.stride, static_cast<long long>(tensor.rows / heads) * tensor.stride, op};
}

/* cuBLAS rounds the factors itself, on their way to the tensor cores. */
static cublasComputeType_t arithmetic_of(tg_precision precision)
{
    return precision == TG_BF16   ? CUBLAS_COMPUTE_32F_FAST_16BF
           : precision == TG_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                  : CUBLAS_COMPUTE_32F;
}

/* c (m by n) = a b + keep c */
static void multiply(tg_gpu *gpu, int m, int n, int k, matrix a, matrix b, float keep, matrix c, int heads)
{
    const float one = 1;
    const cudaDataType stored = CUDA_R_32F;
    const cublasComputeType_t arithmetic = arithmetic_of(gpu->precision);
    if (gpu->failed || !n || !k) return;
    tg_gpu_ok(gpu,
              heads == 1 ? cublasGemmEx(gpu->current.blas, a.op, b.op, m, n, k, &one, a.data, stored,
                                        a.leading, b.data, stored, b.leading, &keep, c.data, stored,
                                        c.leading, arithmetic, CUBLAS_GEMM_DEFAULT)
                         : cublasGemmStridedBatchedEx(
                               gpu->current.blas, a.op, b.op, m, n, k, &one, a.data, stored, a.leading,
                               a.head_stride, b.data, stored, b.leading, b.head_stride, &keep, c.data, stored,
                               c.leading, c.head_stride, heads, arithmetic, CUBLAS_GEMM_DEFAULT),
              "multiplying matrices");
}

void tg_gpu_product(tg_gpu *gpu, const tg_op &op)
{
    const tg_product_args &a = op.product;
    multiply(gpu, a.y.columns / op.heads, a.y.rows, a.x.columns / op.heads,
             by_rows(a.weight, op.heads, op.transposed ? CUBLAS_OP_N : CUBLAS_OP_T),
             by_columns(a.x, op.heads, CUBLAS_OP_N), op.accumulate ? 1.0F : 0.0F,
             by_columns(a.y, op.heads, CUBLAS_OP_N), op.heads);
}

void tg_gpu_weight_grad(tg_gpu *gpu, const tg_op &op)
{
    const tg_weight_grad_args &a = op.weight_grad;
    multiply(gpu, a.d_weight.columns, a.d_weight.rows / op.heads, a.left.rows,
             by_columns(a.right, op.heads, CUBLAS_OP_N), by_columns(a.left, op.heads, CUBLAS_OP_T), 1.0F,
             by_rows(a.d_weight, op.heads, CUBLAS_OP_N), op.heads);
}
