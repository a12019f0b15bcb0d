package api

import "encoding/json"

// LanguageServer says how to start one. It needs a language or a command.
type LanguageServer struct {
	Name     string          `json:"name,omitempty" doc:"Default: the language, or the command's name"`
	Language string          `json:"language,omitempty" doc:"Such as python, typescript or go. Without a command, the first of its usual servers that is installed is started"`
	Command  []string        `json:"command,omitempty" doc:"A server that speaks on its standard streams"`
	Root     string          `json:"root,omitempty" doc:"The project's folder. Default: the working folder"`
	Options  json.RawMessage `json:"options,omitempty" doc:"Its initializationOptions"`
	Settings json.RawMessage `json:"settings,omitempty" doc:"What it gets when it asks for its configuration"`
}

// LanguageServerStatus is a language server, and how it is doing.
type LanguageServerStatus struct {
	LanguageServer
	Running      bool            `json:"running" doc:"If not, the next request starts it"`
	Capabilities json.RawMessage `json:"capabilities,omitempty" doc:"What it said that it can do"`
}

// LSPRequest is a message for a language server.
type LSPRequest struct {
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params,omitempty"`
	Path    string          `json:"path,omitempty" doc:"A file, absolute or from the root, to put in params as textDocument"`
	Notify  bool            `json:"notify,omitempty" doc:"It is a notification, which has no answer"`
	Timeout Seconds         `json:"timeout_seconds,omitempty" minimum:"0" doc:"Default 60"`
}

// LSPAnswer is what a language server said.
type LSPAnswer struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  *LSPError       `json:"error,omitempty"`
}

// LSPError is a language server's refusal.
type LSPError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// FileDiagnostics is what a language server finds wrong with a file.
type FileDiagnostics struct {
	Path        string            `json:"path"`
	Diagnostics []json.RawMessage `json:"diagnostics" doc:"As the protocol defines them"`
	Stale       bool              `json:"stale,omitempty" doc:"The server has not yet spoken of the file as it is now"`
}
