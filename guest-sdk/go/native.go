//go:build !wasip1

package tickcell

// Handle names the job's function. Call it from init, as main is not run.
func Handle[T any](function func(*Job) (T, error)) {}
