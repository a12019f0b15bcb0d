package api

import "time"

// Grant asks for a token. It names exactly one of Root, Tenant and Sandbox.
type Grant struct {
	Root    bool   `json:"root,omitempty" doc:"Only over the server's socket"`
	Tenant  string `json:"tenant,omitempty" doc:"Only root may ask for one"`
	Sandbox string `json:"sandbox,omitempty" doc:"The token may use this sandbox, and do nothing else"`
	Name    string `json:"name,omitempty" maxLength:"100" doc:"A note on what it is for"`
}

// Token describes one. With neither a Tenant nor a Sandbox, it is root's.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name,omitempty"`
	Tenant  string    `json:"tenant,omitempty"`
	Sandbox string    `json:"sandbox,omitempty"`
	Created time.Time `json:"created"`
	Secret  string    `json:"secret,omitempty" doc:"The bearer token. It is shown once, when it is made"`
}

// Promotion names the template that a sandbox becomes.
type Promotion struct {
	Name string `json:"name"`
}
