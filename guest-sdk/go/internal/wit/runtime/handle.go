package runtime

// Handle is the number of one of the host's resources, or 0 once that has been given up.
type Handle struct{ number int32 }

func MakeHandle(number int32) *Handle { return &Handle{number} }

func (h *Handle) Set(number int32) { h.number = number }

// Use lends the resource.
func (h *Handle) Use() int32 {
	if h.number == 0 {
		panic("a resource was used after it was given up")
	}
	return h.number
}

// Take gives the resource up.
func (h *Handle) Take() int32 {
	h.Use()
	return h.TakeOrNil()
}

// TakeOrNil is like Take, but may be repeated.
func (h *Handle) TakeOrNil() int32 {
	number := h.number
	h.number = 0
	return number
}
