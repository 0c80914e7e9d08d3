/* The importer's number parser against strtod, and its dictionary against counting. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/random.h"
#include "io/text/dictionary.h"
#include "io/text/values.h"

static void assert_reads_as_strtod(char *text)
{
    const double expected = strtod(text, NULL);
    double value = 0;
    assert_true(tg_parse_real(text, '.', &value));
    assert_memory_equal(&value, &expected, sizeof value);
    char *point = strchr(text, '.');
    if (!point) return;
    *point = ',';
    assert_false(tg_parse_real(text, '.', &value));
    assert_true(tg_parse_real(text, ',', &value));
    assert_memory_equal(&value, &expected, sizeof value);
}

static void reals_have_the_bits_of_strtod(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < 100000; trial++) {
        const tg_random_block bits = tg_random(1, TG_DRAW_GENERATE, trial, 0);
        const double value =
            (tg_random_unit(bits.word[0]) - 0.5) * (double)((uint64_t)1 << bits.word[1] % 64);
        const int places = (int)(bits.word[2] % 24), exponent = (int)(bits.word[3] % 61) - 30;
        char text[80];
        snprintf(text, sizeof text, trial % 2 ? "%.*fe%d" : "%.*f", places, value, exponent);
        assert_reads_as_strtod(text);
    }
}

static void only_finite_decimals_are_numbers(void **state)
{
    (void)state;
    static const char *const others[] = {
        "",      "-",   ".",    "e5",  "1e",  "1e+",   "+-1",
        "1.2.3", "1 2", "0x10", "nan", "inf", "1e999", "1e99999999999999999999999"};
    for (int i = 0; i < TG_COUNT(others); i++) assert_false(tg_is_number(others[i]));
    char numbers[][32] = {".5", "5.", "+1E+2", "-0", "1e-999", "9007199254740993", "18446744073709551616"};
    for (int i = 0; i < TG_COUNT(numbers); i++) assert_reads_as_strtod(numbers[i]);
}

/* Lengths run across 8 bytes, where keys turn into hashes, and texts differ only in their padding. */
static void codes_count_distinct_texts(void **state)
{
    (void)state;
    enum { TEXTS = 20000, WIDTHS = 20 };
    tg_dictionary dictionary = {0};
    assert_int_equal(tg_dictionary_find(&dictionary, "absent"), -1);
    for (int i = 0; i < 2 * TEXTS; i++) {
        const int expected = i % TEXTS;
        char text[64];
        snprintf(text, sizeof text, "%0*d", 3 + expected % WIDTHS, expected / WIDTHS);
        assert_int_equal(tg_dictionary_find(&dictionary, text), i < TEXTS ? -1 : expected);
        int32_t code = -1;
        assert_int_equal(tg_dictionary_add(&dictionary, text, &code), TG_OK);
        assert_int_equal(code, expected);
        assert_string_equal(tg_dictionary_text(&dictionary, code), text);
    }
    assert_int_equal(dictionary.count, TEXTS);
    tg_dictionary_destroy(&dictionary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(reals_have_the_bits_of_strtod),
                                       cmocka_unit_test(only_finite_decimals_are_numbers),
                                       cmocka_unit_test(codes_count_distinct_texts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
