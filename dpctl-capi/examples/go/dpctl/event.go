package dpctl

/*
#include <dpctl_sycl_interface.h>
#include <stdlib.h>

extern void eventEnded(uintptr_t channel);

// A cgo.Handle is a number, which only C may dress up as a pointer.
static inline void call_go(void *channel) { eventEnded((uintptr_t)channel); }
static inline bool close_on_end(DPCTLSyclEventRef event, uintptr_t channel) {
    return DPCTLEvent_OnEnd(event, call_go, (void *)channel);
}
*/
import "C"

import (
	"math"
	"runtime/cgo"
	"unsafe"
)

// Event stands for a submitted command.
type Event struct{ handle C.DPCTLSyclEventRef }

func newEvent(function func() C.DPCTLSyclEventRef) (*Event, error) {
	handle, err := call(function)
	if err != nil {
		return nil, err
	}
	return &Event{handle}, nil
}

// Wait blocks a thread until the command has ended, and returns its failure.
func (e *Event) Wait() error {
	var failure C.DPCTLErrorRef
	C.DPCTLEvent_WaitForResult(e.handle, math.MaxUint64, &failure)
	return takeError(failure)
}

// Done gives a channel that is closed once the command has ended. Waiting on it blocks no thread, and
// Wait then returns at once.
func (e *Event) Done() (<-chan struct{}, error) {
	done := make(chan struct{})
	channel := cgo.NewHandle(done)
	if _, err := call(func() C.bool { return C.close_on_end(e.handle, C.uintptr_t(channel)) }); err != nil {
		channel.Delete()
		return nil, err
	}
	return done, nil
}

// eventEnded runs on one of the library's threads, and so must not block.
//
//export eventEnded
func eventEnded(number C.uintptr_t) {
	channel := cgo.Handle(number)
	close(channel.Value().(chan struct{}))
	channel.Delete()
}

// Close does not cancel the command.
func (e *Event) Close() { C.DPCTLEvent_Delete(e.handle) }

// UserEvent is an event that Go code ends.
type UserEvent struct {
	*Event
	control C.DPCTLUserEventRef
}

// NewUserEvent makes an event that has not ended.
func (q *Queue) NewUserEvent() (*UserEvent, error) {
	control, err := call(func() C.DPCTLUserEventRef { return C.DPCTLUserEvent_Create(q.context) })
	if err != nil {
		return nil, err
	}
	return &UserEvent{&Event{C.DPCTLUserEvent_GetEvent(control)}, control}, nil
}

// Complete ends the event. Unless cause is nil, the event and the commands that depend on it fail.
func (u *UserEvent) Complete(cause error) error {
	var failure C.DPCTLErrorRef
	if cause != nil {
		message := C.CString(cause.Error())
		defer C.free(unsafe.Pointer(message))
		failure = C.DPCTLError_Create(message, nil, nil, nil)
		defer C.DPCTLError_Delete(failure)
	}
	_, err := call(func() C.bool { return C.DPCTLUserEvent_Complete(u.control, failure) })
	return err
}

// Close fails the event if it has not been completed.
func (u *UserEvent) Close() {
	u.Event.Close()
	C.DPCTLUserEvent_Delete(u.control)
}
