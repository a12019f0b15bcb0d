package registry

import (
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that the registry has no such package, version or file.
	ErrNotFound = errors.New("not found")
	// ErrUnreachable means that the registry did not answer, refused us, or made no sense.
	ErrUnreachable = errors.New("registry unreachable")

	// errForbidden is an ErrUnreachable that some indexes give for a package that they lack.
	errForbidden = fmt.Errorf("forbidden: %w", ErrUnreachable)
)

// IntegrityError reports a file that does not match the registry's digest.
type IntegrityError struct {
	Want, Got string // in SRI form
	SHA256    string // of what arrived, in hex
}

func (e *IntegrityError) Error() string {
	return fmt.Sprintf("the file does not match the registry's digest (want %s, got %s). Do not install it; tell whoever runs the registry", e.Want, e.Got)
}

// failure matches a sentinel without repeating the sentinel's words.
type failure struct {
	kind    error
	message string
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.kind }

func fail(kind error, format string, args ...any) error {
	return &failure{kind, fmt.Sprintf(format, args...)}
}

func unknownEcosystem(eco Ecosystem) error {
	return fmt.Errorf("unknown ecosystem %q. Use %s or %s", eco, NPM, PyPI)
}
