# cython: freethreading_compatible=True

cimport dpctl
cimport dpctl._backend as c
cimport dpctl.memory
cimport dpctl.program


def same_objects(dpctl.SyclQueue queue):
    cdef dpctl.SyclContext context = queue.get_sycl_context()
    cdef dpctl.SyclDevice device = queue.get_sycl_device()
    return (
        dpctl.SyclQueue._create(c.DPCTLQueue_Copy(queue.get_queue_ref())),
        dpctl.SyclContext._create(c.DPCTLContext_Copy(context.get_context_ref())),
        dpctl.SyclDevice._create(c.DPCTLDevice_Copy(device.get_device_ref())),
    )


def in_order_queue(dpctl.SyclContext context, dpctl.SyclDevice device):
    return dpctl.SyclQueue._create_from_context_and_device(context, device, c.DPCTL_IN_ORDER)


def clear(dpctl.SyclQueue queue, dpctl.memory._Memory memory):
    return dpctl.SyclEvent._create(
        c.DPCTLQueue_Memset(queue.get_queue_ref(), memory.get_data_ptr(), 0, memory.nbytes)
    )


def count_parameters(dpctl.program.SyclProgram program, bytes name):
    cdef c.DPCTLSyclKernelRef ref = c.DPCTLKernelBundle_GetKernel(
        program.get_kernel_bundle_ref(), name
    )
    return c.DPCTLKernel_GetNumArgs(dpctl.program.SyclKernel._create(ref, None).get_kernel_ref())
