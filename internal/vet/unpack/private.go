package unpack

// IsPrivate says whether a project's file, by its path with slashes, is kept out of a sandbox.
func IsPrivate(name string) bool { return private(name) != "" }
