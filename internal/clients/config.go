package clients

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/audit/secrets"
	"belljar/internal/vet/unpack"
)

// sections are the keys that clients list servers under. A dot is a step down, or part of the key.
var sections = []string{"mcpServers", "servers", "mcp.servers", "mcp_servers", "context_servers", "extensions", "mcp"}

// The names that clients give to the parts of an entry.
var (
	commandKeys = []string{"command", "cmd"}
	urlKeys     = []string{"url", "serverUrl", "httpUrl", "uri"}
	envKeys     = []string{"env", "envs", "environment"}
	// passedKeys list variables that the client takes from its own environment or keyring.
	passedKeys = []string{"env_keys", "env_vars"}
)

func (f *finder) config(from origin) {
	top, content := f.load(from.config)
	before := len(f.Tools)
	f.servers(from, top, content)
	if from.plugin == "" {
		keepConfigOut(from.config, content, f.Tools[before:])
	}
}

func (f *finder) servers(from origin, top map[string]any, content string) {
	before := len(f.Tools)
	f.scope(from, top, content)
	projects := object(top["projects"])
	for _, dir := range slices.Sorted(maps.Keys(projects)) {
		inProject := from.under("projects", dir)
		inProject.project, inProject.dir = dir, dir
		f.scope(inProject, object(projects[dir]), content)
	}
	if from.bare && len(f.Tools) == before {
		for _, name := range slices.Sorted(maps.Keys(top)) {
			if launches(object(top[name])) {
				f.server(from.under(name), name, top[name])
			}
		}
	}
}

// mayHoldSecret finds what an entry's Secrets do not count: headers, and a URL's login or query.
var mayHoldSecret = text.Pattern(`(?i)header|token|://[^\s"']*[?@]`)

// keepConfigOut refuses the folders that would take a config's secrets into a sandbox with them.
func keepConfigOut(config, content string, tools []Tool) {
	hasSecrets := func(t Tool) bool { return len(t.Secrets) > 0 || strings.Contains(t.Target, hidden) }
	if !slices.ContainsFunc(tools, hasSecrets) && !mayHoldSecret().MatchString(content) {
		return
	}
	config, _ = filepath.EvalSymlinks(config)
	for i, t := range tools {
		if inside, err := filepath.Rel(t.Target, config); err == nil && filepath.IsAbs(t.Target) && filepath.IsLocal(inside) && !unpack.IsPrivate(filepath.ToSlash(inside)) {
			tools[i].Reason = "Its folder holds this config, whose secrets would enter the sandbox. Move the config out, or name it .mcp.json."
		}
	}
}

// scope reads the servers of a whole file, or of one project in it.
func (f *finder) scope(from origin, top map[string]any, content string) {
	off := slices.Concat(scalars(top["disabledMcpServers"]), scalars(object(top["mcp"])["excluded"]))
	for _, key := range sections {
		section, within := top[key], from.under(key)
		if outer, inner, nested := strings.Cut(key, "."); nested && section == nil {
			section, within = object(top[outer])[inner], from.under(outer, inner)
		}
		// Under these keys, other clients keep other things.
		shared := key == "mcp" || key == "extensions"
		add := func(step, name string, value any) {
			if fields := object(value); !shared || isServer(fields) {
				entry := within.under(step)
				entry.disabled = from.disabled || slices.Contains(off, name)
				f.server(entry, name, value)
			}
		}
		list, isList := section.([]any)
		for i, item := range list {
			name, step := scalar(object(item)["name"]), "#"+strconv.Itoa(i+1)
			if name != "" && itemAt(list, name) == i {
				step = name // It will be found again when the list has another order.
			}
			add(step, cmp.Or(name, scalar(object(item)["uses"]), step), item)
		}
		byName := object(section)
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if isComment := scalar(byName[name]) != "" && strings.IndexAny(name, "/_$#") == 0; !isComment {
				add(name, name, byName[name])
			}
		}
		if section != nil && byName == nil && !isList && !shared {
			before, _, _ := strings.Cut(content, key[strings.IndexByte(key, '.')+1:])
			f.Problems = append(f.Problems, Problem{from.config, strings.Count(before, "\n") + 1, key + " should hold servers by name; mend it"})
		}
	}
}

// firstKey returns the first of some keys that has a value, or else the first of all.
func firstKey(fields map[string]any, keys []string) string {
	return keys[max(0, slices.IndexFunc(keys, func(key string) bool { return fields[key] != nil && fields[key] != "" }))]
}

func first(fields map[string]any, keys []string) any {
	if value := fields[firstKey(fields, keys)]; value != "" {
		return value
	}
	return nil
}

func launches(fields map[string]any) bool {
	return first(fields, commandKeys) != nil || first(fields, urlKeys) != nil
}

// isServer is also true of an entry that has lost its command, which must not vanish from the list.
func isServer(fields map[string]any) bool {
	return launches(fields) || fields["args"] != nil || among("stdio sse streamable_http inline_python local remote", scalar(fields["type"]))
}

func (f *finder) server(from origin, name string, value any) {
	fields := object(value)
	t := from.tool(KindMCP, secrets.Mask(name))
	is := func(key string, words ...string) bool {
		return slices.Contains(words, strings.ToLower(scalar(fields[key])))
	}
	t.Disabled = t.Disabled || is("disabled", "true", "yes", "on") || is("enabled", "false", "no", "off")
	if inner := object(fields["transport"]); launches(inner) {
		fields, from = inner, from.under("transport")
	}
	commandKey := firstKey(fields, commandKeys)
	if inner := object(fields[commandKey]); inner != nil { // Zed's older form
		fields, from, commandKey = inner, from.under(commandKey), "path"
	}
	command := fields[commandKey]

	r := resolver{Machine: f.Machine, origin: from, env: variables(fields)}
	if cwd := scalar(fields["cwd"]); cwd != "" {
		r.dir = r.path(cwd)
	}
	e := &entry{resolver: &r, fields: fields, commandKey: commandKey, start: r.dir}
	args := scalars(fields["args"])
	if line := scalar(fields["args"]); line != "" {
		args = splitLoosely(line)
	}
	var l launched
	switch address := scalar(first(fields, urlKeys)); {
	case scalar(command) != "":
		l = r.line(scalar(command), args)
		if address != "" {
			r.caveat("Its entry also has a URL, which is not vetted.")
		}
	case len(scalars(command)) > 0:
		l = r.command(append(scalars(command), args...))
	case address != "":
		l = remote(r.expand(address))
	default:
		l = unresolved("Its entry has no command and no URL. If an extension supplies it, vet that extension's package.")
	}
	r.checkEnvironment(&l)
	t.Target, t.Reason, t.Caveat = l.target, l.reason, strings.Join(r.caveats, " ")
	t.Args, t.Env, t.Secrets = withoutSecrets(l.args, r.env, r.expand)
	e.launched, t.entry, t.Guarded, t.Program = l, e, r.guarded, r.guardedBin
	f.Tools = append(f.Tools, t)
}

func variables(fields map[string]any) map[string]string {
	env := map[string]string{}
	for _, key := range passedKeys {
		for _, name := range scalars(fields[key]) {
			env[name] = "${" + name + "}"
		}
	}
	for _, key := range envKeys {
		for name, value := range object(fields[key]) {
			env[name] = scalar(value)
		}
		for _, pair := range scalars(fields[key]) {
			if name, value, ok := strings.Cut(pair, "="); ok {
				env[name] = value
			}
		}
	}
	return env
}
