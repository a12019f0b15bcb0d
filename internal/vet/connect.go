package vet

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"belljar/internal/sandbox"
	"belljar/internal/text"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/source"
	"belljar/report"
)

// connect says how to give a client the very version that was vetted.
func connect(t *target, r *report.Report) *report.Connect {
	if !t.pkg.Server || t.pkg.Skill != nil || r.Sandbox.Plan == report.LibraryPlan || len(t.pkg.Entries) == 0 && !r.Sandbox.Started {
		return nil
	}
	run := r.Sandbox
	// A server that listens by default is simpler to connect the way that its README shows.
	if run.Transport == "http" && len(t.pkg.Launches) > 0 && strings.Contains(strings.Join(t.pkg.Launches[0].Args, " "), "stdio") {
		run = report.Sandbox{}
	}
	argv := append(launcher(t), connectArguments(t, run)...)
	if t.image != nil {
		argv = t.image.launcher(t, r)
	}
	name := strings.Trim(regexp.MustCompile(`[^A-Za-z0-9_]+`).ReplaceAllString(strings.TrimSuffix(t.Name, "/mcp"), "-"), "-")
	name = cmp.Or(strings.TrimPrefix(name, "modelcontextprotocol-"), "server")
	command, server := []string{"claude", "mcp", "add", name}, map[string]any{}
	if run.Transport == "http" {
		transport := "http"
		if strings.HasSuffix(run.Address, "/sse") {
			transport = "sse"
		}
		// A client does not start such a server; its user does.
		command = slices.Concat(argv, []string{"&"}, command, []string{"--transport", transport, run.Address})
		server["type"], server["url"] = transport, run.Address
	} else {
		env := map[string]string{}
		for _, variable := range neededVariables(t, r) {
			env[variable] = "<" + variable + ">"
			command = append(command, "--env", variable+"="+env[variable])
		}
		command = slices.Concat(command, []string{"--"}, argv)
		if server["command"], server["args"] = argv[0], argv[1:]; len(env) > 0 {
			server["env"] = env
		}
	}
	for i, word := range command {
		if run.Transport != "http" || i != len(argv) {
			command[i] = text.ShellWord(word)
		}
	}
	config, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{name: server}})
	return &report.Connect{Command: strings.Join(command, " "), Config: config}
}

// launcher is the command without the server's own arguments. A report names no path of its
// maker's machine.
func launcher(t *target) []string {
	var entry source.Entry
	if len(t.pkg.Entries) > 0 {
		entry = t.pkg.Entries[0]
	}
	from := "<path to " + path.Base(t.Name) + ">"
	switch {
	case t.Kind == source.KindNPM:
		from = t.Name + "@" + t.Version
	case t.Kind == source.KindPyPI:
		from = t.Name + "==" + t.Version
	case t.Kind == source.KindFolder && entry.File != "":
		runtime := "python3"
		if t.pkg.NPM != nil {
			runtime = "node"
		}
		return []string{runtime, from + "/" + entry.File}
	}
	switch {
	case t.pkg.NPM != nil:
		return []string{"npx", "-y", from}
	case entry.Module != "":
		return []string{"uvx", "--from", from, "python", "-m", entry.Module}
	}
	return []string{"uvx", "--from", from, cmp.Or(entry.Script, t.Name)}
}

// connectArguments are those that it started with, with placeholders for our stand-ins; or else
// those of its first example.
func connectArguments(t *target, s report.Sandbox) []string {
	if !s.Started {
		if len(t.pkg.Launches) > 0 {
			return t.pkg.Launches[0].Args
		}
		return nil
	}
	standIns := strings.NewReplacer(sandbox.Home+"/project", "<folder>", launch.ServiceHost, "<host>", "${", "<", "}", ">")
	var args []string
	for _, arg := range s.Arguments {
		args = append(args, standIns.Replace(arg))
	}
	return args
}

// maxConnectVariables is as many as anyone would fill in.
const maxConnectVariables = 5

// neededVariables leaves out the credentials that a bundle reads but its documentation does not ask for.
func neededVariables(t *target, r *report.Report) []string {
	needed := slices.DeleteFunc(slices.Clone(r.Credentials), func(name string) bool { return !strings.Contains(t.pkg.Readme, name) })
	if len(t.pkg.Launches) > 0 {
		inExample := slices.DeleteFunc(slices.Clone(needed), func(name string) bool { _, ok := t.pkg.Launches[0].Env[name]; return !ok })
		if len(inExample) > 0 {
			needed = inExample
		}
	}
	if len(needed) == 0 && len(r.Credentials) <= maxConnectVariables {
		needed = slices.Clone(r.Credentials)
	}
	needed = needed[:min(len(needed), maxConnectVariables)]
	for _, name := range r.Sandbox.Variables {
		if !canary.IsCredential(name) {
			needed = append(needed, name)
		}
	}
	return needed
}
