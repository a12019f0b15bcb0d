package cli

import (
	"fmt"
	"os"
	"slices"

	"belljar/internal/clients"
	"belljar/internal/clients/backup"
)

// undoneTool is what --undo knows of a tool, whose entry may be gone.
type undoneTool struct {
	Name    string `json:"name"`
	Config  string `json:"config"`
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
}

func (g guardingOptions) undoAll(machine clients.Machine) error {
	store, _, err := backups()
	if err != nil {
		return err
	}
	undone, err := store.Undo(g.dryRun)
	if err != nil {
		return err
	}
	var tools []*guardedTool
	for _, u := range undone {
		t := &guardedTool{Tool: clients.Tool{Name: u.Name, Config: u.Config}, Outcome: outcomeLeftAlone, Detail: u.Note}
		switch {
		case u.Err != nil:
			t.Outcome, t.Detail = outcomeFailed, "It was not restored: "+u.Err.Error()+"."
		case u.Restored && g.dryRun:
			t.Outcome = outcomeReady
		case u.Restored:
			t.Outcome = outcomeRestored
		}
		tools = append(tools, t)
	}
	for _, t := range machine.Find().Tools {
		if t.Guarded && !slices.ContainsFunc(undone, func(u backup.Undone) bool { return u.Config == t.Config && u.Name == t.Name }) {
			tools = append(tools, &guardedTool{Tool: t, Outcome: outcomeLeftAlone,
				Detail: fmt.Sprintf("It is guarded, but %s has no record of its old command. Edit its entry, or set BELLJAR_HOME as it was.", store)})
		}
	}
	closing := "No config was changed."
	if len(withOutcome(tools, outcomeRestored)) > 0 {
		closing = "Restart the clients."
	}
	if !g.json {
		printOutcomes(os.Stdout, tools)
	}
	return g.conclude(tools, nil, closing)
}
