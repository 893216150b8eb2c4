//go:build wasip1

// Package runtime has the memory and the handles that the generated bindings share with the host.
//
// Wasm has one thread, and goroutines switch only at calls, so its variables need no lock.
package runtime

import (
	"runtime"
	"unsafe"
)

var (
	// What the host has written is known only by its address until a binding has read it, so the
	// collector would free it.
	held  [][]uint64
	calls int

	// The WASI adapter asks for a page of stack and a page of state before Go has a heap.
	early     [2 << 16 / 8]uint64
	earlyUsed uintptr
	hasHeap   bool
)

func init() { hasHeap = true }

// Call must surround each binding that returns a string or a list, however deep in its result.
func Call[T any](binding func() T) T {
	calls++
	result := binding()
	if calls--; calls == 0 {
		held = nil
	}
	return result
}

// Allocate returns memory that lasts until the pinner lets go. No WIT type is aligned beyond 8.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	// A word more than fits, as the bindings read even a last byte as four.
	block := &make([]uint64, size/8+2)[0]
	pinner.Pin(block)
	return unsafe.Pointer(block)
}

// Freeze keeps Go from calling the host, which traps while the host allocates or takes the run's
// result. No collection starts, no other goroutine runs, and the allocator sees a stopped clock.
//
//go:nosplit
func Freeze() {
	procPin()
	pauseClock(true)
}

//go:wasmexport cabi_realloc
//go:nosplit
func realloc(old unsafe.Pointer, oldSize, _, size uintptr) unsafe.Pointer {
	if !hasHeap {
		start := earlyUsed
		earlyUsed += (size + 7) / 8
		return unsafe.Pointer(&early[start:earlyUsed][0])
	}
	Freeze()
	block := hold(unsafe.Slice((*byte)(old), min(oldSize, size)), size)
	pauseClock(false)
	procUnpin()
	return block
}

func hold(content []byte, size uintptr) unsafe.Pointer {
	words := make([]uint64, size/8+1)
	held = append(held, words)
	block := unsafe.Pointer(&words[0])
	copy(unsafe.Slice((*byte)(block), size), content)
	return block
}

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()
