package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// pipDefaults prints pip's index and its file host. A Python without pip
// usually has the wheel from which it would install it.
const pipDefaults = `
import glob, os, sys
for folder in (os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled"), "/usr/share/python-wheels"):
    sys.path += glob.glob(os.path.join(folder, "pip-*.whl"))
from pip._internal.models.index import PyPI
print(PyPI.simple_url)
print("https://" + PyPI.file_storage_domain)
`

// builtin returns the package manager's own default registry, followed by any
// file hosts that it knows, all as URLs.
func (c *Client) builtin(ctx context.Context, eco Ecosystem) ([]string, error) {
	if eco == NPM {
		// With --global, npm does not look in parent folders for a project's settings.
		return c.ask(ctx, "npm", isWebURL, "config", "get", "registry", "--global", "--userconfig=no-user", "--globalconfig=no-global")
	}
	lines, err := c.ask(ctx, "python3", isWebURL, "-I", "-c", pipDefaults)
	if err != nil {
		if lines, err := c.ask(ctx, "python", isWebURL, "-I", "-c", pipDefaults); err == nil {
			return lines, nil
		}
	}
	return lines, err
}

// ask runs a package manager in an empty folder and returns the valid lines of
// its output, of which there is at least one. That is slow, so answers are kept.
func (c *Client) ask(ctx context.Context, program string, valid func(string) bool, args ...string) ([]string, error) {
	path := c.env.lookPath(program)
	if path == "" {
		return nil, fmt.Errorf("%s is not on PATH", program)
	}
	key := cacheKey(append([]string{"ask", path}, args...)...)
	lines, err := c.answers.do(ctx, key, func(ctx context.Context) ([]string, int, error) {
		return cached(ctx, c.cache, key, answerTTL, func(ctx context.Context) ([]string, error) {
			out, err := c.env.runAside(ctx, path, args)
			if err != nil {
				return nil, err
			}
			lines := strings.FieldsFunc(out, isLineEnd)
			if lines = slices.DeleteFunc(lines, func(line string) bool { return !valid(line) }); len(lines) == 0 {
				return nil, errors.New("no answer")
			}
			return lines, nil
		})
	})
	if err != nil {
		return nil, fmt.Errorf("asking %s failed: %w", program, err)
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("the cached answer of %s is empty", program)
	}
	return lines, nil
}

func (e environment) runAside(ctx context.Context, path string, args []string) (string, error) {
	dir, err := os.MkdirTemp("", "belljar-ask-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()

	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	cmd.Env = slices.DeleteFunc(slices.Clone(e.vars), func(pair string) bool {
		return strings.HasPrefix(strings.ToLower(pair), npmEnvPrefix)
	})
	// A question should not reach the network or leave logs in the user's home.
	cmd.Env = append(cmd.Env, "npm_config_update_notifier=false", "npm_config_cache="+dir)
	out, err := cmd.Output()
	return string(out), err
}

func isLineEnd(r rune) bool { return r == '\r' || r == '\n' }
