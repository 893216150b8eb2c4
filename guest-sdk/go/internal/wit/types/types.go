// Package types has WIT's generic types, under the names that the generated bindings use.
package types

// Unit stands where WIT has no type.
type Unit struct{}

// Tuple2 is a pair.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

// What Tag returns.
const (
	OptionNone, OptionSome = false, true
	ResultOk, ResultErr    = false, true
)

// Option is a value or none.
type Option[T any] struct {
	present bool
	value   T
}

func None[T any]() Option[T]        { return Option[T]{} }
func Some[T any](value T) Option[T] { return Option[T]{true, value} }

func (o Option[T]) Tag() bool    { return o.present }
func (o Option[T]) IsSome() bool { return o.present }

// Some returns the zero value for none.
func (o Option[T]) Some() T { return o.value }

// NonZero takes Go's zero value for none.
func NonZero[T comparable](value T) Option[T] {
	var zero T
	return Option[T]{value != zero, value}
}

// Result is a value or an error. The one that it lacks reads as zero.
type Result[T, E any] struct {
	failed bool
	value  T
	err    E
}

func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{value: value} }
func Err[T, E any](err E) Result[T, E]  { return Result[T, E]{failed: true, err: err} }

func (r Result[T, E]) Tag() bool   { return r.failed }
func (r Result[T, E]) IsErr() bool { return r.failed }
func (r Result[T, E]) Ok() T       { return r.value }
func (r Result[T, E]) Err() E      { return r.err }
