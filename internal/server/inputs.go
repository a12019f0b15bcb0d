package server

import (
	"context"

	"belljar/internal/fleet"
)

// Named is the input of a route whose path ends in a name.
type Named struct {
	Name string `path:"name"`
}

// listed keeps an empty list from being written as null.
func listed[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// given is an optional body, or its zero value.
func given[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}

// onSandbox makes a handler of a method of the fleet's that takes only a sandbox.
func onSandbox[Out any](f func(context.Context, fleet.Caller, string) (Out, error)) func(context.Context, *InSandbox) (Out, error) {
	return func(ctx context.Context, in *InSandbox) (Out, error) { return f(ctx, caller(ctx), in.ID) }
}

// lookedUp is visible, for a list that a cluster keeps in its database.
func lookedUp[T any](f func(fleet.Caller) ([]T, error)) func(context.Context, *struct{}) ([]T, error) {
	return func(ctx context.Context, _ *struct{}) ([]T, error) {
		list, err := f(caller(ctx))
		return listed(list), err
	}
}

// visible makes a handler of a method of the fleet's that lists what a caller may see.
func visible[T any](f func(fleet.Caller) []T) func(context.Context, *struct{}) ([]T, error) {
	return func(ctx context.Context, _ *struct{}) ([]T, error) { return listed(f(caller(ctx))), nil }
}
