package guest

import (
	"slices"
	"strings"
)

// WithEnv returns env with more variables set. The last value of each stands.
func WithEnv(env []string, more ...string) []string {
	env = slices.Clone(env)
	for _, variable := range more {
		name, _, _ := strings.Cut(variable, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), variable)
	}
	return env
}

// WithPrograms is WithEnv, but a PATH goes in front of the old one.
func WithPrograms(env []string, more ...string) []string {
	for _, variable := range more {
		isPath := func(v string) bool { return strings.HasPrefix(v, "PATH=") }
		if i := slices.IndexFunc(env, isPath); i >= 0 && isPath(variable) {
			variable += ":" + strings.TrimPrefix(env[i], "PATH=")
		}
		env = WithEnv(env, variable)
	}
	return env
}
