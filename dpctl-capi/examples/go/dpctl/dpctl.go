// Package dpctl is a small binding of libDPCTLSyclInterface: queues, kernels, buffers of int32 and
// events. Any goroutine may use any object, and Close is called once for each.
package dpctl

/*
#cgo CFLAGS: -DDPCTL_NO_UNPREFIXED_NAMES
#cgo LDFLAGS: -lDPCTLSyclInterface
#include <dpctl_sycl_interface.h>
#include <stdlib.h>

// One argument of a launch. The library is given its address, so it lives in C's memory.
typedef struct {
    int32_t number;
    DPCTLTrackedRange range;
} Slot;
*/
import "C"

import (
	"fmt"
	"math"
	"runtime"
	"unsafe"
)

// Error is a failure of the library. Code is a DPCTLErrorCode.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// takeError turns an error handle, which may be NULL, into a Go error, and deletes it.
func takeError(handle C.DPCTLErrorRef) error {
	if handle == nil {
		return nil
	}
	defer C.DPCTLError_Delete(handle)
	return &Error{int(C.DPCTLError_GetCode(handle)), C.GoString(C.DPCTLError_GetMessage(handle))}
}

// call runs a function that fails with NULL or false. The cause is in the last error of its thread,
// so the goroutine stays on that thread until it has taken it. Waits need none of this.
func call[T comparable](function func() T) (T, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var failure T
	if result := function(); result != failure {
		return result, nil
	}
	return failure, takeError(C.DPCTLError_TakeLast())
}

// Queue runs commands on one device, in any order that their buffers and events allow.
type Queue struct {
	handle  C.DPCTLSyclQueueRef
	device  C.DPCTLSyclDeviceRef
	context C.DPCTLSyclContextRef
}

// NewQueue makes a queue on the default device.
func NewQueue() (*Queue, error) {
	if found := C.DPCTLService_GetABIVersion(); found < C.DPCTL_ABI_VERSION {
		return nil, fmt.Errorf("the library has ABI version %d, not %d", found, C.DPCTL_ABI_VERSION)
	}
	defer keepSignalHandlers()()
	device, err := call(func() C.DPCTLSyclDeviceRef { return C.DPCTLDevice_Create() })
	if err != nil {
		return nil, err
	}
	handle, err := call(func() C.DPCTLSyclQueueRef { return C.DPCTLQueue_CreateForDevice(device, nil, 0) })
	if err != nil {
		C.DPCTLDevice_Delete(device)
		return nil, err
	}
	return &Queue{handle, device, C.DPCTLQueue_GetContext(handle)}, nil
}

// Close neither waits for the queue's commands nor cancels them.
func (q *Queue) Close() {
	C.DPCTLQueue_Delete(q.handle)
	C.DPCTLDevice_Delete(q.device)
	C.DPCTLContext_Delete(q.context)
}

// Kernel holds no arguments, so many goroutines may launch it at once.
type Kernel struct{ handle C.DPCTLSyclKernelRef }

// Compile builds OpenCL C, and gives its kernel of that name.
func (q *Queue) Compile(source, name string) (*Kernel, error) {
	cSource, cName := C.CString(source), C.CString(name)
	defer C.free(unsafe.Pointer(cSource))
	defer C.free(unsafe.Pointer(cName))
	bundle, err := call(func() C.DPCTLSyclKernelBundleRef {
		return C.DPCTLKernelBundle_CreateFromOCLSource(q.context, q.device, cSource, nil)
	})
	if err != nil {
		return nil, err
	}
	defer C.DPCTLKernelBundle_Delete(bundle)
	handle, err := call(func() C.DPCTLSyclKernelRef { return C.DPCTLKernelBundle_GetKernel(bundle, cName) })
	if err != nil {
		return nil, err
	}
	return &Kernel{handle}, nil
}

// Close is safe while launches are in flight.
func (k *Kernel) Close() { C.DPCTLKernel_Delete(k.handle) }

// Buffer is device memory that orders its own commands.
type Buffer struct {
	handle C.DPCTLTrackedMemoryRef
	bytes  C.size_t
}

// Upload makes a buffer with a copy of data.
func (q *Queue) Upload(data []int32) (*Buffer, error) {
	bytes := C.size_t(4 * len(data))
	handle, err := call(func() C.DPCTLTrackedMemoryRef {
		return C.DPCTLTrackedMemory_Create(q.handle, C.DPCTL_USM_DEVICE, bytes, 0)
	})
	if err != nil {
		return nil, err
	}
	buffer := &Buffer{handle, bytes}
	staged := allocate[int32](len(data))
	defer free(staged)
	copy(staged, data)
	if err := q.copy(C.DPCTLStridedOperand{memory: handle}, onHost(staged), bytes); err != nil {
		buffer.Close()
		return nil, err
	}
	return buffer, nil
}

// Download gives the buffer's elements, once the commands that write them have ended.
func (q *Queue) Download(buffer *Buffer) ([]int32, error) {
	staged := allocate[int32](int(buffer.bytes / 4))
	defer free(staged)
	if err := q.copy(onHost(staged), C.DPCTLStridedOperand{memory: buffer.handle}, buffer.bytes); err != nil {
		return nil, err
	}
	return append([]int32(nil), staged...), nil
}

// Close never blocks, and is safe while commands use the buffer.
func (b *Buffer) Close() { C.DPCTLTrackedMemory_Delete(b.handle) }

// copy moves the bytes as one element of an array with no axes, and waits for that.
func (q *Queue) copy(to, from C.DPCTLStridedOperand, bytes C.size_t) error {
	if bytes == 0 {
		return nil
	}
	event, err := newEvent(func() C.DPCTLSyclEventRef {
		return C.DPCTLQueue_CopyStrided(q.handle, &to, &from, bytes, nil, 0, nil, 0, math.MaxUint64)
	})
	if err != nil {
		return err
	}
	defer event.Close()
	return event.Wait()
}

// Launch runs the kernel on that many work-items, after an event that may be nil. Each argument is an
// int32 or a *Buffer.
func (q *Queue) Launch(kernel *Kernel, items int, after *Event, args ...any) (*Event, error) {
	if items < 0 {
		return nil, fmt.Errorf("a kernel cannot run on %d work-items", items)
	}
	slots := allocate[C.Slot](len(args))
	defer free(slots)
	// Each has an entry to spare, so that it has a first one.
	entries := make([]unsafe.Pointer, len(args)+1)
	types := make([]C.DPCTLKernelArgType, len(args)+1)
	for i, arg := range args {
		switch arg := arg.(type) {
		case int32:
			slots[i].number = C.int32_t(arg)
			entries[i], types[i] = unsafe.Pointer(&slots[i].number), C.DPCTL_INT32_T
		case *Buffer:
			slots[i]._range = C.DPCTLTrackedRange{memory: arg.handle, bytes: arg.bytes}
			entries[i], types[i] = unsafe.Pointer(&slots[i]._range), C.DPCTL_TRACKED_MEMORY
		default:
			return nil, fmt.Errorf("argument %d is a %T, not an int32 or a *Buffer", i, arg)
		}
	}
	var dependency C.DPCTLSyclEventRef
	if after != nil {
		dependency = after.handle
	}
	extent := C.size_t(items)
	return newEvent(func() C.DPCTLSyclEventRef {
		return C.DPCTLQueue_SubmitRange(kernel.handle, q.handle, &entries[0], &types[0],
			C.size_t(len(args)), &extent, 1, &dependency, 1)
	})
}

// allocate gives zeroed memory of C's. A command outlives the call that submits it, and C may keep no
// pointer into Go's memory for that long.
func allocate[T any](count int) []T {
	var element T
	bytes := (count + 1) * int(unsafe.Sizeof(element))
	// Go's C.malloc never returns nil.
	memory := unsafe.Slice((*byte)(C.malloc(C.size_t(bytes))), bytes)
	for i := range memory {
		memory[i] = 0
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count+1)[:count]
}

func start[T any](memory []T) unsafe.Pointer { return unsafe.Pointer(&memory[:1][0]) }

func free[T any](memory []T) { C.free(start(memory)) }

func onHost(memory []int32) C.DPCTLStridedOperand {
	return C.DPCTLStridedOperand{offset: C.size_t(uintptr(start(memory)))}
}
