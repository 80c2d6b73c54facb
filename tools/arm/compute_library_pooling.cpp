// Compute Library's NEON pooling layer behind C functions, for count_pooling.py.
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/Scheduler.h>
#include <arm_compute/runtime/Tensor.h>

#include <cstring>
#include <memory>

using namespace arm_compute;

namespace
{

struct Pooling {
    Tensor input;
    Tensor output;
    NEPoolingLayer layer;
};

std::unique_ptr<Pooling> current;

} // namespace

// Returns the side of the output.
extern "C" int prepare(bool is_int8, bool channels_last, unsigned channels, unsigned side,
                       bool is_max, unsigned size, unsigned stride, unsigned padding, bool ceiling)
{
    Scheduler::set(Scheduler::Type::ST);
    DataLayout layout = channels_last ? DataLayout::NHWC : DataLayout::NCHW;
    TensorInfo info(
        channels_last ? TensorShape(channels, side, side) : TensorShape(side, side, channels), 1,
        is_int8 ? DataType::QASYMM8_SIGNED : DataType::F32, QuantizationInfo(1.0F / 16, 0));
    info.set_data_layout(layout);
    PadStrideInfo steps(stride, stride, padding, padding,
                        ceiling ? DimensionRoundingType::CEIL : DimensionRoundingType::FLOOR);
    current = std::make_unique<Pooling>();
    current->input.allocator()->init(info);
    current->layer.configure(
        &current->input, &current->output,
        PoolingLayerInfo(is_max ? PoolingType::MAX : PoolingType::AVG, size, layout, steps));
    current->input.allocator()->allocate();
    current->output.allocator()->allocate();
    std::memset(current->input.buffer(), 0, current->input.info()->total_size());
    return static_cast<int>(current->output.info()->dimension(1));
}

extern "C" void run()
{
    current->layer.run();
}
