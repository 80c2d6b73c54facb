/* Tells a model's format from its content, and names the files that are mistaken for models. */
#include "formats/read.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/integers.h"
#include "base/os/files.h"
#include "formats/armnn/read.h"
#include "formats/onnx/read.h"
#include "formats/tflite/read.h"

#include <string.h>

enum {
    SMALLEST_MODEL = 16, /* a root offset, an identifier and an empty table */
    SEARCHED_BYTES = 1024,
};

/* A file of this kind has `magic` at `offset`, and `mention` somewhere near its start. */
typedef struct {
    size_t offset;
    const char *magic;
    const char *mention;
    const char *explanation;
} foreign_kind;

#define KERAS_REMEDY "; convert it with tf.lite.TFLiteConverter.from_keras_model"
#define PYTORCH "a PyTorch model; export it with torch.onnx.export"
#define WEB_PAGE "an HTML page, which a failed download leaves; use the link to the raw file"

/* The first that matches is the answer. */
static const foreign_kind foreign_kinds[] = {
    {0, "version https://git-lfs", "", "a Git LFS pointer; fetch the model with 'git lfs pull'"},
    {0, "\x89HDF\r\n\x1a\n", "", "a Keras model in HDF5 form" KERAS_REMEDY},
    {0, "PK\x03\x04", "keras_version", "a Keras model" KERAS_REMEDY},
    {0, "PK\x03\x04", "data.pkl", PYTORCH},
    {0, "PK\x03\x04", "", "a zip archive; extract the model from it"},
    {2, "PK\x03\x04", "", "a zip archive, such as a MediaPipe task; extract the model from it"},
    {0, "\x80\x02\x8a\x0a", "", PYTORCH},
    {4, "ET12", "", "an ExecuTorch program; export the PyTorch model to .onnx instead"},
    {4, "ORTM", "", "an ONNX Runtime model; load the .onnx file that it was made from"},
    {0, "\x08\x01\x12", "", "a TensorFlow SavedModel; convert it with tf.lite.TFLiteConverter"},
    {0, "GGUF", "", "a GGUF model, which is for llama.cpp"},
    {0, "\x1f\x8b\x08", "", "compressed with gzip; decompress it"},
    {1, "7zXZ", "", "compressed with xz; decompress it"},
    {257, "ustar", "", "a tar archive; extract the model from it"},
    {0, "", "<!doctype html", WEB_PAGE},
    {0, "", "<html", WEB_PAGE},
};

static bool mentions(const uint8_t *bytes, size_t size, const char *lower_case)
{
    size_t length = strlen(lower_case);
    for (size_t start = 0; start < SEARCHED_BYTES && start + length <= size; start++) {
        size_t matched = 0;
        for (; matched < length; matched++) {
            int letter = bytes[start + matched];
            if ((letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) !=
                lower_case[matched]) {
                break;
            }
        }
        if (matched == length) {
            return true;
        }
    }
    return false;
}

/* NULL if the file is of no known kind. */
static const char *explain_foreign(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(foreign_kinds); i++) {
        const foreign_kind *kind = &foreign_kinds[i];
        size_t length = strlen(kind->magic);
        if (size >= kind->offset + length &&
            memcmp(bytes + kind->offset, kind->magic, length) == 0 &&
            mentions(bytes, size, kind->mention)) {
            return kind->explanation;
        }
    }
    return NULL;
}

pynn_status pynn_network_read_from(pynn_buffer *file, pynn_origin *origin, pynn_network **network,
                                   pynn_error *error)
{
    *network = NULL;
    const uint8_t *bytes = pynn_buffer_data(file);
    size_t size = pynn_buffer_size(file);
    if (size == 0) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "the file is empty; download or export the model again");
    }
    if (pynn_tflite_recognize(bytes, size)) {
        return pynn_tflite_read(file, network, error);
    }
    if (pynn_onnx_recognize(bytes, size)) {
        return pynn_onnx_read(file, origin, network, error);
    }
    if (pynn_armnn_recognize(bytes, size)) {
        return pynn_armnn_read(file, network, error);
    }
    const char *explanation = explain_foreign(bytes, size);
    if (explanation != NULL) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "expected a .tflite, .onnx or .armnn model, but the file is %s",
                         explanation);
    }
    if (size < SMALLEST_MODEL) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "the file is truncated or not a model: it has only %zu byte(s)", size);
    }
    return pynn_fail(
        error, PYNN_ERROR_FORMAT,
        "the file is not a .tflite, .onnx or .armnn model: it has neither the identifier "
        "TFL3 nor the layout of an ONNX model or an Arm NN graph");
}

pynn_status pynn_network_read_buffer(pynn_buffer *file, pynn_network **network, pynn_error *error)
{
    return pynn_network_read_from(file, &(pynn_origin){0}, network, error);
}

pynn_status pynn_network_read_path(const char *path, pynn_network **network, pynn_error *error)
{
    *network = NULL;
    pynn_open_file opened;
    if (pynn_open_regular(path, &opened, error) != PYNN_OK) {
        return pynn_error_prefix(error, "'%.1000s': ", path);
    }
    pynn_buffer *file = NULL;
    pynn_status status = pynn_buffer_read_file(opened.descriptor, opened.size, &file, error);
    pynn_close_file(&opened);
    PYNN_TRY(status);
    status = pynn_network_read_from(file, &(pynn_origin){path}, network, error);
    pynn_buffer_release(file);
    return status;
}

pynn_status pynn_network_read(const void *bytes, size_t size, pynn_network **network,
                              pynn_error *error)
{
    *network = NULL;
    pynn_buffer *file;
    PYNN_TRY(pynn_buffer_copy_file(bytes, size, &file, error));
    pynn_status status = pynn_network_read_buffer(file, network, error);
    pynn_buffer_release(file);
    return status;
}
