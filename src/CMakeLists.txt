target_sources(tgpipe_core PRIVATE
  base/arena.c base/distinct.c base/files.c base/names.c base/option.c base/status.c base/system.c base/text.c
  base/lock.c base/progress.c base/signals.c base/watchdog.c
  comm/comm.c comm/cores.c comm/scatter.c comm/exchange.c comm/remote_query.c comm/library.c
  graph/gaps.c graph/graph.c graph/history.c graph/pair_features.c graph/pool.c graph/distributed_sampler.c
  store/cache.c store/fetcher.c store/placement.c store/shard.c store/similar.c store/table.c store/transfer.c
  store/adjacency.c store/growth.c store/undo_log.c store/loader.c store/ring.c store/write_buffer.c
  nn/backend.c nn/catalogue.c nn/cost.c nn/forward.c nn/gradient.c nn/layout.c nn/net.c nn/op.c nn/program.c)

add_subdirectory(cpu)
add_subdirectory(models)
add_subdirectory(train)
add_subdirectory(selftest)
add_subdirectory(cli)
