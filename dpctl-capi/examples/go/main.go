// Many goroutines share one queue and one kernel. Each checks its results, and that the failures which
// it hears of are its own, although Go moves it from thread to thread.
//
//	export CGO_CFLAGS=$(pkg-config --cflags dpctl) CGO_LDFLAGS=$(pkg-config --libs-only-L dpctl)
//	go run .
package main

import (
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"example/dpctl"
)

const (
	source     = "kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }"
	goroutines = 64
	rounds     = 10
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expectFailure(err error, text string) {
	if err == nil || !strings.Contains(err.Error(), text) {
		log.Fatalf("expected a failure with %q, and got: %v", text, err)
	}
}

// launchWell checks the sum of a number of launches.
func launchWell(queue *dpctl.Queue, add *dpctl.Kernel, id int32) {
	data := must(queue.Upload([]int32{0, 1}))
	defer data.Close()
	for round := 0; round < rounds; round++ {
		must(queue.Launch(add, 2, nil, data, id)).Close()
	}
	if sums := must(queue.Download(data)); sums[0] != rounds*id || sums[1] != rounds*id+1 {
		log.Fatalf("goroutine %d got %v", id, sums)
	}
}

// launchWrongly is refused for a number of arguments that no other goroutine passes.
func launchWrongly(queue *dpctl.Queue, add *dpctl.Kernel, id int32) {
	args := make([]any, 3+id)
	for i := range args {
		args[i] = id
	}
	_, err := queue.Launch(add, 1, nil, args...)
	expectFailure(err, fmt.Sprintf("was given %d:", len(args)))
}

// launchInVain fails after submission, since the event that it waits for does.
func launchInVain(queue *dpctl.Queue, add *dpctl.Kernel, id int32) {
	data, input := must(queue.Upload([]int32{0})), must(queue.NewUserEvent())
	defer data.Close()
	defer input.Close()
	launch := must(queue.Launch(add, 1, input.Event, data, id))
	defer launch.Close()
	done, cause := must(launch.Done()), fmt.Errorf("goroutine %d has no input", id)
	check(input.Complete(cause))
	<-done
	expectFailure(launch.Wait(), cause.Error())
}

// checkSignals sees that the driver has left Go its signals.
func checkSignals() {
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGUSR1)
	check(syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	select {
	case <-received:
	case <-time.After(10 * time.Second):
		log.Fatal("SIGUSR1 was lost")
	}
	defer func() { expectFailure(recover().(error), "nil pointer") }()
	var nowhere *int
	fmt.Println(*nowhere)
}

func main() {
	queue := must(dpctl.NewQueue())
	defer queue.Close()
	add := must(queue.Compile(source, "add"))
	defer add.Close()

	var group sync.WaitGroup
	for id := int32(0); id < goroutines; id++ {
		group.Add(1)
		go func(id int32) {
			defer group.Done()
			launchWell(queue, add, id)
			for round := 0; round < rounds; round++ {
				launchWrongly(queue, add, id)
				launchInVain(queue, add, id)
			}
		}(id)
	}
	group.Wait()
	checkSignals()
	fmt.Printf("%d goroutines got their own sums, and their own %d failures each\n", goroutines, 2*rounds)
}
