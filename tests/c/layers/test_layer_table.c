/* docs/reference/layers.md says what the code says. With the argument --write, this rewrites it. */
#include "formats/armnn/support.h"
#include "formats/tflite/read.h"
#include "graph/layer_type.h"
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char page[] = ROOT_FOLDER "/docs/reference/layers.md";

static const char introduction[] =
    "# Layers\n\n"
    "Every layer of `pynn.layers`, with the types that its first input may have and its place in "
    "each\n"
    "format. A function or a combination of types may be narrower than its layer; compiling then "
    "says\n"
    "so. The details are in [neural](neural-layers.md), [elementwise](elementwise-layers.md) and\n"
    "[data](data-layers.md) layers.\n\n"
    "This page is generated: `build/native/tests/test_layer_table --write`.\n\n"
    "| Layer | Types | `.armnn` | `.tflite` operators |\n|---|---|---|---|\n";

static void print_dtypes(FILE *out, const pynn_layer_type *type)
{
    if (type->inputs == NULL || type->dtypes == PYNN_ANY_DTYPE) {
        fputs(" any", out);
        return;
    }
    const char *separator = " ";
    for (pynn_dtype dtype = PYNN_FLOAT32; dtype < PYNN_DTYPE_COUNT; dtype++) {
        if (pynn_dtype_in(dtype, type->dtypes)) {
            fprintf(out, "%s%s", separator, pynn_dtype_name(dtype));
            separator = ", ";
        }
    }
}

static void print_operators(FILE *out, const pynn_layer_type *type)
{
    const char *separator = " ";
    for (size_t i = 0; pynn_tflite_supported(i).name != NULL; i++) {
        if (pynn_tflite_supported(i).type == type) {
            fprintf(out, "%s%s", separator, pynn_tflite_supported(i).name);
            separator = ", ";
        }
    }
}

static void print_page(FILE *out)
{
    fputs(introduction, out);
    for (size_t i = 0; pynn_layer_type_at(i) != NULL; i++) {
        const pynn_layer_type *type = pynn_layer_type_at(i);
        pynn_armnn_support armnn = pynn_armnn_support_of(type);
        fprintf(out, "| %s |", type->name);
        print_dtypes(out, type);
        fprintf(out, " | %s%s%s%s |", armnn.read ? "read" : "",
                armnn.read && armnn.written ? ", " : "", armnn.written ? "written" : "",
                armnn.written && !armnn.written_for_20_08 ? " (not for 20.08)" : "");
        print_operators(out, type);
        fputs(" |\n", out);
    }
    fputs("\nThe TFLite reader also resolves these, which need no layer of their own:", out);
    print_operators(out, NULL);
    fputs(".\n", out);
}

int main(int argc, char **argv)
{
    bool write = argc > 1 && strcmp(argv[1], "--write") == 0;
    FILE *file = fopen(page, write ? "w" : "r");
    FILE *expected = write ? file : tmpfile();
    CHECK(file != NULL && expected != NULL, "cannot open %s", page);
    print_page(expected);
    CHECK(fseek(expected, 0, SEEK_SET) == 0, "cannot write the table");
    for (int byte = 0; !write && byte != EOF;) {
        byte = fgetc(expected);
        CHECK(byte == fgetc(file), "%s is out of date; run %s --write", page, argv[0]);
    }
    return fclose(file) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
