package action

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"belljar/internal/text"
)

// Runner is the job that the action is a step of.
type Runner struct {
	Getenv func(string) string
	// Log is read by the runner, which obeys the commands in it. Only Runner's methods write to it.
	Log io.Writer
}

// inert is one line without the runner's older form of command, which counts anywhere in a line.
func inert(s string) string { return strings.ReplaceAll(text.Line(s), "##[", "## [") }

// say logs a line. The caller starts it with words of ours, since there "::" would start a command.
func (r Runner) say(line string) { fmt.Fprintln(r.Log, inert(line)) }

func (r Runner) command(name, message string) {
	fmt.Fprintf(r.Log, "::%s::%s\n", name, strings.ReplaceAll(inert(message), "%", "%25"))
}

func (r Runner) warn(message string) { r.command("warning title=Belljar", message) }

// Fail marks the job with an error for each line of a hostile message.
func (r Runner) Fail(message string) { r.annotate("error", lines(message)) }

// maxAnnotations leaves room for the step's own troubles, since GitHub drops all but ten of a kind in silence.
const maxAnnotations = 7

// annotate logs the messages that there is no room for, and counts them in the last annotation.
func (r Runner) annotate(kind string, messages []string) {
	shown := len(messages)
	if shown > maxAnnotations {
		shown = maxAnnotations - 1
	}
	for _, message := range messages[:shown] {
		r.command(kind+" title=Belljar", message)
	}
	for _, message := range messages[shown:] {
		r.say("Belljar " + kind + ": " + message)
	}
	if more := len(messages) - shown; more > 0 {
		r.command(kind+" title=Belljar", fmt.Sprintf("… and %d more, which the job's log has.", more))
	}
}

// Quote logs hostile text, folded under a title.
func (r Runner) Quote(title, hostile string) {
	if strings.TrimSpace(hostile) == "" {
		return
	}
	r.command("group", title)
	for line := range strings.Lines(hostile) {
		r.say("| " + strings.TrimSuffix(line, "\n"))
	}
	r.command("endgroup", "")
}

// setOutputs ends each value with a line that nobody could have guessed.
func (r Runner) setOutputs(outputs map[string]string) error {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		end := rand.Text()
		fmt.Fprintf(&b, "%s<<%s\n%s\n%s\n", name, end, outputs[name], end)
	}
	return r.appendTo("GITHUB_OUTPUT", b.String())
}

// appendTo adds to the file that a variable names, if it names one.
func (r Runner) appendTo(variable, content string) error {
	if r.Getenv(variable) == "" {
		return nil
	}
	f, err := os.OpenFile(r.Getenv(variable), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		_, err = f.WriteString(content)
		err = cmp.Or(err, f.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write to $%s: %w", variable, err)
	}
	return nil
}

// pullRequest is the number of the one that the job is about, or 0.
func (r Runner) pullRequest() (int, error) {
	path := r.Getenv("GITHUB_EVENT_PATH")
	if path == "" {
		return 0, nil
	}
	var event struct {
		PullRequest struct{ Number int } `json:"pull_request"`
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot read the job's event: %w", err)
	}
	return event.PullRequest.Number, nil
}
