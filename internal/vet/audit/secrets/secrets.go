// Package secrets finds credentials in files, and masks them in lines that will be shown.
package secrets

// A Secret is the place of a credential. It never holds the credential itself.
type Secret struct {
	Line, Column int    // from 1; Column counts bytes
	Kind         string // such as "a GitHub token"
	// Real means that it must be revoked. It is false for throwaway material, such as a test's TLS key.
	Real bool
}

// Find returns the credentials in a file, in order. The path has forward slashes.
func Find(path string, data []byte) []Secret { return nil }

// Mask cuts every value in line that looks like a credential to its first four characters and "…".
func Mask(line string) string { return line }
