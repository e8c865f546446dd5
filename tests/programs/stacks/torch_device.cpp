/* Built against PyTorch's headers: gives it one idle device, so that autograd starts a thread. */
#include <c10/core/impl/DeviceGuardImplInterface.h>

C10_REGISTER_GUARD_IMPL(IPU, c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::IPU>)
