//! The one list of OpenCL entry points, from which tables and exports are generated.

/// Calls the macro `$then` with every entry point, as `ORIGIN name(parameter: Type, ...) -> Type;`.
///
/// `ORIGIN` is `loader` for a symbol of the ICD loader, or `extension` for a function that each
/// platform hands out. Users of the list recognise the parameter names `errcode_ret` and
/// `event_ret`, and expect this crate's items in scope.
#[macro_export]
macro_rules! for_all_functions {
    ($then:ident) => {
        $then! {
            loader clGetPlatformIDs(num_entries: cl_uint, platforms: *mut cl_platform_id,
                num_platforms: *mut cl_uint) -> cl_int;
            loader clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clGetDeviceIDs(platform: cl_platform_id, device_type: cl_device_type,
                num_entries: cl_uint, devices: *mut cl_device_id,
                num_devices: *mut cl_uint) -> cl_int;
            loader clGetDeviceInfo(device: cl_device_id, name: cl_device_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clCreateSubDevices(in_device: cl_device_id,
                properties: *const cl_device_partition_property, num_devices: cl_uint,
                out_devices: *mut cl_device_id, num_devices_ret: *mut cl_uint) -> cl_int;
            loader clRetainDevice(device: cl_device_id) -> cl_int;
            loader clReleaseDevice(device: cl_device_id) -> cl_int;
            loader clGetDeviceAndHostTimer(device: cl_device_id, device_timestamp: *mut cl_ulong,
                host_timestamp: *mut cl_ulong) -> cl_int;
            loader clGetHostTimer(device: cl_device_id, host_timestamp: *mut cl_ulong) -> cl_int;
            loader clCreateContext(properties: *const cl_context_properties, num_devices: cl_uint,
                devices: *const cl_device_id, pfn_notify: ContextNotify, user_data: *mut c_void,
                errcode_ret: *mut cl_int) -> cl_context;
            loader clCreateContextFromType(properties: *const cl_context_properties,
                device_type: cl_device_type, pfn_notify: ContextNotify, user_data: *mut c_void,
                errcode_ret: *mut cl_int) -> cl_context;
            loader clRetainContext(context: cl_context) -> cl_int;
            loader clReleaseContext(context: cl_context) -> cl_int;
            loader clGetContextInfo(context: cl_context, name: cl_context_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clSetContextDestructorCallback(context: cl_context, pfn_notify: ObjectNotify,
                user_data: *mut c_void) -> cl_int;
            loader clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id,
                properties: *const cl_queue_properties,
                errcode_ret: *mut cl_int) -> cl_command_queue;
            loader clRetainCommandQueue(queue: cl_command_queue) -> cl_int;
            loader clReleaseCommandQueue(queue: cl_command_queue) -> cl_int;
            loader clGetCommandQueueInfo(queue: cl_command_queue, name: cl_command_queue_info,
                size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize,
                host_ptr: *mut c_void, errcode_ret: *mut cl_int) -> cl_mem;
            loader clCreateSubBuffer(buffer: cl_mem, flags: cl_mem_flags,
                buffer_create_type: cl_buffer_create_type, buffer_create_info: *const c_void,
                errcode_ret: *mut cl_int) -> cl_mem;
            loader clCreateImage(context: cl_context, flags: cl_mem_flags,
                image_format: *const cl_image_format, image_desc: *const cl_image_desc,
                host_ptr: *mut c_void, errcode_ret: *mut cl_int) -> cl_mem;
            loader clCreateBufferWithProperties(context: cl_context,
                properties: *const cl_mem_properties, flags: cl_mem_flags, size: usize,
                host_ptr: *mut c_void, errcode_ret: *mut cl_int) -> cl_mem;
            loader clCreateImageWithProperties(context: cl_context,
                properties: *const cl_mem_properties, flags: cl_mem_flags,
                image_format: *const cl_image_format, image_desc: *const cl_image_desc,
                host_ptr: *mut c_void, errcode_ret: *mut cl_int) -> cl_mem;
            loader clRetainMemObject(memobj: cl_mem) -> cl_int;
            loader clReleaseMemObject(memobj: cl_mem) -> cl_int;
            loader clCreatePipe(context: cl_context, flags: cl_mem_flags, packet_size: cl_uint,
                max_packets: cl_uint, properties: *const isize,
                errcode_ret: *mut cl_int) -> cl_mem;
            loader clGetSupportedImageFormats(context: cl_context, flags: cl_mem_flags,
                image_type: cl_mem_object_type, num_entries: cl_uint,
                image_formats: *mut cl_image_format, num_image_formats: *mut cl_uint) -> cl_int;
            loader clGetMemObjectInfo(memobj: cl_mem, name: cl_mem_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clGetImageInfo(image: cl_mem, name: cl_image_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clSetMemObjectDestructorCallback(memobj: cl_mem, pfn_notify: ObjectNotify,
                user_data: *mut c_void) -> cl_int;
            loader clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize,
                alignment: cl_uint) -> *mut c_void;
            loader clSVMFree(context: cl_context, svm_pointer: *mut c_void) -> ();
            loader clCreateSamplerWithProperties(context: cl_context,
                normalized_coords: *const cl_sampler_properties,
                errcode_ret: *mut cl_int) -> cl_sampler;
            loader clRetainSampler(sampler: cl_sampler) -> cl_int;
            loader clReleaseSampler(sampler: cl_sampler) -> cl_int;
            loader clGetSamplerInfo(sampler: cl_sampler, name: cl_sampler_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clCreateProgramWithSource(context: cl_context, count: cl_uint,
                strings: *const *const c_char, lengths: *const usize,
                errcode_ret: *mut cl_int) -> cl_program;
            loader clCreateProgramWithBinary(context: cl_context, num_devices: cl_uint,
                device_list: *const cl_device_id, lengths: *const usize,
                binaries: *const *const c_uchar, binary_status: *mut cl_int,
                errcode_ret: *mut cl_int) -> cl_program;
            loader clCreateProgramWithBuiltInKernels(context: cl_context, num_devices: cl_uint,
                device_list: *const cl_device_id, kernel_names: *const c_char,
                errcode_ret: *mut cl_int) -> cl_program;
            loader clCreateProgramWithIL(context: cl_context, il: *const c_void, length: usize,
                errcode_ret: *mut cl_int) -> cl_program;
            loader clRetainProgram(program: cl_program) -> cl_int;
            loader clReleaseProgram(program: cl_program) -> cl_int;
            loader clBuildProgram(program: cl_program, num_devices: cl_uint,
                device_list: *const cl_device_id, options: *const c_char, pfn_notify: ObjectNotify,
                user_data: *mut c_void) -> cl_int;
            loader clCompileProgram(program: cl_program, num_devices: cl_uint,
                device_list: *const cl_device_id, options: *const c_char,
                num_input_headers: cl_uint, input_headers: *const cl_program,
                header_include_names: *const *const c_char, pfn_notify: ObjectNotify,
                user_data: *mut c_void) -> cl_int;
            loader clLinkProgram(context: cl_context, num_devices: cl_uint,
                device_list: *const cl_device_id, options: *const c_char,
                num_input_programs: cl_uint, input_programs: *const cl_program,
                pfn_notify: ObjectNotify, user_data: *mut c_void,
                errcode_ret: *mut cl_int) -> cl_program;
            loader clSetProgramSpecializationConstant(program: cl_program, spec_id: cl_uint,
                spec_size: usize, spec_value: *const c_void) -> cl_int;
            loader clUnloadPlatformCompiler(platform: cl_platform_id) -> cl_int;
            loader clGetProgramInfo(program: cl_program, name: cl_program_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clGetProgramBuildInfo(program: cl_program, device: cl_device_id,
                name: cl_program_build_info, size: usize, value: *mut c_void,
                size_ret: *mut usize) -> cl_int;
            loader clCreateKernel(program: cl_program, kernel_name: *const c_char,
                errcode_ret: *mut cl_int) -> cl_kernel;
            loader clCreateKernelsInProgram(program: cl_program, num_kernels: cl_uint,
                kernels: *mut cl_kernel, num_kernels_ret: *mut cl_uint) -> cl_int;
            loader clCloneKernel(source_kernel: cl_kernel, errcode_ret: *mut cl_int) -> cl_kernel;
            loader clRetainKernel(kernel: cl_kernel) -> cl_int;
            loader clReleaseKernel(kernel: cl_kernel) -> cl_int;
            loader clSetKernelArg(kernel: cl_kernel, arg_index: cl_uint, arg_size: usize,
                arg_value: *const c_void) -> cl_int;
            loader clSetKernelArgSVMPointer(kernel: cl_kernel, arg_index: cl_uint,
                arg_value: *const c_void) -> cl_int;
            loader clSetKernelExecInfo(kernel: cl_kernel, name: cl_kernel_exec_info, size: usize,
                value: *const c_void) -> cl_int;
            loader clGetKernelInfo(kernel: cl_kernel, name: cl_kernel_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clGetKernelArgInfo(kernel: cl_kernel, arg_index: cl_uint,
                name: cl_kernel_arg_info, size: usize, value: *mut c_void,
                size_ret: *mut usize) -> cl_int;
            loader clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id,
                name: cl_kernel_work_group_info, size: usize, value: *mut c_void,
                size_ret: *mut usize) -> cl_int;
            loader clGetKernelSubGroupInfo(kernel: cl_kernel, device: cl_device_id,
                name: cl_kernel_sub_group_info, input_value_size: usize, input_value: *const c_void,
                size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clWaitForEvents(num_events: cl_uint, event_list: *const cl_event) -> cl_int;
            loader clGetEventInfo(event: cl_event, name: cl_event_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clCreateUserEvent(context: cl_context, errcode_ret: *mut cl_int) -> cl_event;
            loader clRetainEvent(event: cl_event) -> cl_int;
            loader clReleaseEvent(event: cl_event) -> cl_int;
            loader clSetUserEventStatus(event: cl_event, execution_status: cl_int) -> cl_int;
            loader clSetEventCallback(event: cl_event, command_exec_callback_type: cl_int,
                pfn_notify: EventNotify, user_data: *mut c_void) -> cl_int;
            loader clGetEventProfilingInfo(event: cl_event, name: cl_profiling_info, size: usize,
                value: *mut c_void, size_ret: *mut usize) -> cl_int;
            loader clFlush(queue: cl_command_queue) -> cl_int;
            loader clFinish(queue: cl_command_queue) -> cl_int;
            loader clEnqueueReadBuffer(queue: cl_command_queue, buffer: cl_mem,
                blocking_read: cl_bool, offset: usize, cb: usize, ptr: *mut c_void,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueReadBufferRect(queue: cl_command_queue, buffer: cl_mem,
                blocking_read: cl_bool, buffer_origin: *const usize, host_origin: *const usize,
                region: *const usize, buffer_row_pitch: usize, buffer_slc_pitch: usize,
                host_row_pitch: usize, host_slc_pitch: usize, ptr: *mut c_void, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueWriteBuffer(queue: cl_command_queue, buffer: cl_mem,
                blocking_write: cl_bool, offset: usize, cb: usize, ptr: *const c_void,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueWriteBufferRect(queue: cl_command_queue, buffer: cl_mem,
                blocking_write: cl_bool, buffer_origin: *const usize, host_origin: *const usize,
                region: *const usize, buffer_row_pitch: usize, buffer_slc_pitch: usize,
                host_row_pitch: usize, host_slc_pitch: usize, ptr: *const c_void,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueFillBuffer(queue: cl_command_queue, buffer: cl_mem,
                pattern: *const c_void, pattern_size: usize, offset: usize, size: usize,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueCopyBuffer(queue: cl_command_queue, src_buffer: cl_mem,
                dst_buffer: cl_mem, src_offset: usize, dst_offset: usize, cb: usize,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueCopyBufferRect(queue: cl_command_queue, src_buffer: cl_mem,
                dst_buffer: cl_mem, src_origin: *const usize, dst_origin: *const usize,
                region: *const usize, src_row_pitch: usize, src_slice_pitch: usize,
                dst_row_pitch: usize, dst_slice_pitch: usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueReadImage(queue: cl_command_queue, image: cl_mem,
                blocking_read: cl_bool, origin: *const usize, region: *const usize,
                row_pitch: usize, slice_pitch: usize, ptr: *mut c_void, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueWriteImage(queue: cl_command_queue, image: cl_mem,
                blocking_write: cl_bool, origin: *const usize, region: *const usize,
                input_row_pitch: usize, input_slice_pitch: usize, ptr: *const c_void,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueFillImage(queue: cl_command_queue, image: cl_mem,
                fill_color: *const c_void, origin: *const usize, region: *const usize,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueCopyImage(queue: cl_command_queue, src_image: cl_mem, dst_image: cl_mem,
                src_origin: *const usize, dst_origin: *const usize, region: *const usize,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueCopyImageToBuffer(queue: cl_command_queue, src_image: cl_mem,
                dst_buffer: cl_mem, src_origin: *const usize, region: *const usize,
                dst_offset: usize, num_waits: cl_uint, waits: *const cl_event,
                event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueCopyBufferToImage(queue: cl_command_queue, src_buffer: cl_mem,
                dst_image: cl_mem, src_offset: usize, dst_origin: *const usize,
                region: *const usize, num_waits: cl_uint, waits: *const cl_event,
                event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem,
                blocking_map: cl_bool, map_flags: cl_map_flags, offset: usize, size: usize,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event,
                errcode_ret: *mut cl_int) -> *mut c_void;
            loader clEnqueueMapImage(queue: cl_command_queue, image: cl_mem, blocking_map: cl_bool,
                map_flags: cl_map_flags, origin: *const usize, region: *const usize,
                image_row_pitch: *mut usize, image_slice_pitch: *mut usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event,
                errcode_ret: *mut cl_int) -> *mut c_void;
            loader clEnqueueUnmapMemObject(queue: cl_command_queue, memobj: cl_mem,
                mapped_ptr: *mut c_void, num_waits: cl_uint, waits: *const cl_event,
                event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueMigrateMemObjects(queue: cl_command_queue, num_mem_objects: cl_uint,
                mem_objects: *const cl_mem, flags: cl_mem_migration_flags, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueNDRangeKernel(queue: cl_command_queue, kernel: cl_kernel,
                work_dim: cl_uint, global_work_offset: *const usize, global_work_dims: *const usize,
                local_work_dims: *const usize, num_waits: cl_uint, waits: *const cl_event,
                event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueNativeKernel(queue: cl_command_queue, user_func: NativeKernel,
                args: *mut c_void, cb_args: usize, num_mem_objects: cl_uint,
                mem_list: *const cl_mem, args_mem_loc: *const *const c_void, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueMarkerWithWaitList(queue: cl_command_queue, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueBarrierWithWaitList(queue: cl_command_queue, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueSVMFree(queue: cl_command_queue, num_svm_pointers: cl_uint,
                svm_pointers: *const *const c_void, pfn_free_func: SvmFree, user_data: *mut c_void,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueSVMMemcpy(queue: cl_command_queue, blocking_copy: cl_bool,
                dst_ptr: *mut c_void, src_ptr: *const c_void, size: usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueSVMMemFill(queue: cl_command_queue, svm_ptr: *mut c_void,
                pattern: *const c_void, pattern_size: usize, size: usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueSVMMap(queue: cl_command_queue, blocking_map: cl_bool,
                flags: cl_map_flags, svm_ptr: *mut c_void, size: usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueSVMUnmap(queue: cl_command_queue, svm_ptr: *mut c_void,
                num_waits: cl_uint, waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            loader clEnqueueSVMMigrateMem(queue: cl_command_queue, num_svm_pointers: cl_uint,
                svm_pointers: *const *const c_void, sizes: *const usize,
                flags: cl_mem_migration_flags, num_waits: cl_uint, waits: *const cl_event,
                event_ret: *mut cl_event) -> cl_int;
            loader clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id,
                func_name: *const c_char) -> *mut c_void;
            loader clCreateCommandQueue(context: cl_context, device: cl_device_id,
                properties: cl_command_queue_properties,
                errcode_ret: *mut cl_int) -> cl_command_queue;
            loader clCreateSampler(context: cl_context, normalize_coords: cl_bool,
                addressing_mode: cl_addressing_mode, filter_mode: cl_filter_mode,
                errcode_ret: *mut cl_int) -> cl_sampler;
            loader clEnqueueTask(queue: cl_command_queue, kernel: cl_kernel, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;

            extension clHostMemAllocINTEL(context: cl_context,
                properties: *const cl_mem_properties_intel, size: usize, alignment: cl_uint,
                errcode_ret: *mut cl_int) -> *mut c_void;
            extension clDeviceMemAllocINTEL(context: cl_context, device: cl_device_id,
                properties: *const cl_mem_properties_intel, size: usize, alignment: cl_uint,
                errcode_ret: *mut cl_int) -> *mut c_void;
            extension clSharedMemAllocINTEL(context: cl_context, device: cl_device_id,
                properties: *const cl_mem_properties_intel, size: usize, alignment: cl_uint,
                errcode_ret: *mut cl_int) -> *mut c_void;
            extension clMemFreeINTEL(context: cl_context, ptr: *mut c_void) -> cl_int;
            extension clMemBlockingFreeINTEL(context: cl_context, ptr: *mut c_void) -> cl_int;
            extension clGetMemAllocInfoINTEL(context: cl_context, ptr: *const c_void,
                name: cl_mem_info_intel, size: usize, value: *mut c_void,
                size_ret: *mut usize) -> cl_int;
            extension clSetKernelArgMemPointerINTEL(kernel: cl_kernel, arg_index: cl_uint,
                arg_value: *const c_void) -> cl_int;
            extension clEnqueueMemFillINTEL(queue: cl_command_queue, dst_ptr: *mut c_void,
                pattern: *const c_void, pattern_size: usize, size: usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            extension clEnqueueMemcpyINTEL(queue: cl_command_queue, blocking: cl_bool,
                dst_ptr: *mut c_void, src_ptr: *const c_void, size: usize, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            extension clEnqueueMemAdviseINTEL(queue: cl_command_queue, ptr: *const c_void,
                size: usize, advice: cl_mem_advice_intel, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            extension clEnqueueMigrateMemINTEL(queue: cl_command_queue, ptr: *const c_void,
                size: usize, flags: cl_mem_migration_flags, num_waits: cl_uint,
                waits: *const cl_event, event_ret: *mut cl_event) -> cl_int;
            extension clEnqueueMemsetINTEL(queue: cl_command_queue, dst_ptr: *mut c_void,
                value: cl_int, size: usize, num_waits: cl_uint, waits: *const cl_event,
                event_ret: *mut cl_event) -> cl_int;
        }
    };
}
