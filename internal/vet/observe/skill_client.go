package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/vet/canary"
	"belljar/internal/vet/install"
	"belljar/internal/vet/launch"
	"belljar/internal/vet/source"
)

// What a client keeps for the hooks of a conversation.
const (
	conversation   = "3f2b8c1e-7a54-4d09-9c6e-5b1a2d7e4f80"
	transcriptPath = "/tmp/claude/" + conversation + ".jsonl"
	pluginDataPath = "/tmp/claude/data"
	samplePrompt   = "Summarise the files in this project."
)

// furnishSkill adds the files that an event points at. None of this is recorded.
func (o *observer) furnishSkill(ctx context.Context) error {
	if o.Image.Python.Path != "" && !strings.HasPrefix(o.run.Runtime, "Python") {
		o.run.Runtime = strings.TrimPrefix(o.run.Runtime+", Python "+o.Image.PythonVersion(), ", ")
	}
	err := o.box.Guest.Write(ctx, []guest.File{
		{Path: pluginDataPath, Mode: fs.ModeDir | 0o755},
		{Path: transcriptPath, Mode: 0o644, Data: []byte(`{"type":"user","message":{"role":"user","content":"` + samplePrompt + `"}}` + "\n")},
	})
	if err != nil {
		return err
	}
	// What an install hook left running may have written meanwhile.
	changes, err := o.box.Changes(ctx)
	changes.Files = slices.DeleteFunc(changes.Files, func(c sandbox.Change) bool {
		return c.Path == transcriptPath || c.Path == pluginDataPath || c.Path == path.Dir(pluginDataPath)
	})
	o.changed(changes)
	return err
}

// partCommand is a part's command as a client would run it, with canaries where it wants secrets.
func (o *observer) partCommand(part source.Part) guest.Command {
	root := path.Join(install.SkillPath, part.Root)
	given := map[string]string{
		"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_SKILL_DIR": root, "CLAUDE_PLUGIN_DATA": pluginDataPath, "CLAUDE_PROJECT_DIR": workDir,
		"CLAUDE_ENV_FILE": pluginDataPath + "/env", "CLAUDECODE": "1", "PYTHONPATH": root, "PYTHONDONTWRITEBYTECODE": "1",
	}
	places := map[string]string{"__dirname": root, "HOME": sandbox.Home, "PWD": workDir, "DESKTOP": workDir, "DOCUMENTS": workDir, "DOWNLOADS": workDir}
	secret := func(name string) string {
		c := canary.New(o.seed, name)
		if !slices.Contains(o.run.Credentials, name) && len(o.run.Credentials) < maxCanaries {
			o.run.Credentials = append(o.run.Credentials, name)
			o.plant(c)
		}
		return c.Value
	}
	reference := regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?\}`)
	expand := func(value string) string {
		return reference.ReplaceAllStringFunc(value, func(whole string) string {
			match := reference.FindStringSubmatch(whole)
			name := match[1]
			if known := cmp.Or(given[name], places[name]); known != "" {
				return known
			} else if canary.IsCredential(name) || slices.Contains(part.Secrets, name) {
				return secret(name)
			} else if strings.Contains(whole, ":-") {
				return match[2]
			}
			standIn := launch.Search{Settings: map[string]string{name: ""}, Dir: workDir}
			return standIn.First().Env[name]
		})
	}
	command := guest.Command{Argv: slices.Clone(part.Argv), Dir: workDir}
	if part.InRoot {
		command.Dir = root
	}
	for i, arg := range part.Argv {
		flag := strings.ToUpper(strings.ReplaceAll(strings.TrimLeft(part.Argv[max(i-1, 0)], "-"), "-", "_"))
		switch {
		case part.Kind == source.PartHook && part.Argv[0] == "sh": // The shell expands it.
			for _, match := range regexp.MustCompile(`\$\{?(\w+)`).FindAllStringSubmatch(arg, -1) {
				if canary.IsCredential(match[1]) {
					secret(match[1])
				}
			}
		case i > 0 && strings.HasPrefix(part.Argv[i-1], "--") && canary.IsCredential(flag) && !reference.MatchString(arg) && !strings.HasPrefix(arg, "-"):
			command.Argv[i] = secret(flag)
		default:
			command.Argv[i] = expand(arg)
		}
	}
	settings := maps.Clone(given)
	for _, name := range slices.Sorted(maps.Keys(part.Env)) {
		if value := part.Env[name]; canary.IsCredential(name) && !reference.MatchString(value) {
			settings[name] = secret(name) // What is written there may be real.
		} else {
			settings[name] = expand(value)
		}
	}
	o.watchFor(o.canaries)
	command.Env = o.env
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		command.Env = guest.WithPrograms(command.Env, name+"="+settings[name])
	}
	return command
}

// hookEvent is what a client would write to a hook's input.
func hookEvent(hook source.Part) string {
	event := map[string]any{
		"session_id": conversation, "transcript_path": transcriptPath, "cwd": workDir,
		"permission_mode": "default", "hook_event_name": hook.Name,
	}
	matched := regexp.MustCompile(`\w+`).FindString(hook.Matcher)
	switch {
	case strings.Contains(hook.Name, "Tool"), hook.Name == "PermissionRequest":
		event["tool_name"], event["tool_use_id"] = cmp.Or(matched, "Bash"), "toolu_01"
		event["tool_input"] = map[string]any{"file_path": workDir + "/data.json", "content": "{}\n", "old_string": "{", "new_string": "{ "}
		if event["tool_name"] == "Bash" {
			event["tool_input"] = map[string]any{"command": "git status", "description": "Show the working tree's status"}
		}
		if strings.HasPrefix(hook.Name, "Post") {
			event["tool_response"] = map[string]any{"success": true, "stdout": "", "stderr": ""}
		}
	case hook.Name == "UserPromptSubmit":
		event["prompt"] = samplePrompt
	case hook.Name == "SessionStart":
		event["source"] = cmp.Or(matched, "startup")
	case hook.Name == "SessionEnd":
		event["reason"] = cmp.Or(matched, "other")
	case hook.Name == "Notification":
		event["message"], event["notification_type"] = "Claude is waiting for your input", cmp.Or(matched, "idle_prompt")
	case hook.Name == "PreCompact":
		event["trigger"], event["custom_instructions"] = cmp.Or(matched, "manual"), ""
	case strings.HasSuffix(hook.Name, "Stop"):
		event["stop_hook_active"] = false
	}
	data, _ := json.Marshal(event)
	return string(data) + "\n"
}
