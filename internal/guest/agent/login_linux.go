package agent

import (
	"cmp"
	"fmt"
	"os/user"
	"path/filepath"
	"strconv"

	"belljar/internal/guest"
)

// login makes a command that of a user, known by name or by number, and returns the user's groups.
func login(command *guest.Command, who string) ([]uint32, error) {
	account, err := user.Lookup(who)
	if err != nil {
		if who == "root" {
			who = "0"
		}
		number, err := strconv.ParseUint(who, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("the sandbox's /etc/passwd has no user %q; give another name, or a number", who)
		}
		if account, err = user.LookupId(who); err != nil {
			command.User = int(number)
			return nil, nil //nolint:nilerr // A number needs no entry.
		}
	}
	number, err := strconv.ParseUint(account.Uid, 10, 31)
	if err != nil {
		return nil, fmt.Errorf("the sandbox's /etc/passwd gives %q a bad number", who)
	}
	command.User = int(number)
	command.Env = guest.WithEnv(command.Env, "HOME="+cmp.Or(account.HomeDir, "/"), "USER="+account.Username, "LOGNAME="+account.Username)
	others, _ := account.GroupIds() // There may be no /etc/group.
	var groups []uint32
	for _, id := range append([]string{account.Gid}, others...) {
		if number, err := strconv.ParseUint(id, 10, 31); err == nil {
			groups = append(groups, uint32(number))
		}
	}
	return groups, nil
}

// inFolder is where path leads from dir.
func inFolder(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// bestShell is bash where the PATH has one.
func bestShell(command guest.Command) string {
	for _, name := range []string{"bash", "sh"} {
		command.Argv = []string{name}
		if path, err := lookPath(command); err == nil {
			return path
		}
	}
	return "/bin/sh"
}
