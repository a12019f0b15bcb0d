package mcpwire

import "maps"

// Era is a family of protocol revisions.
type Era int

const (
	// Legacy revisions, up to 2025-11-25, open a session with initialize.
	Legacy Era = iota
	// Modern revisions, from 2026-07-28, describe the client in every request.
	Modern
)

const (
	oldestLegacy = "2024-11-05"
	newestLegacy = "2025-11-25"
	oldestModern = "2026-07-28"

	metaPrefix = "io.modelcontextprotocol/"
)

// knownVersions are in order of preference.
var knownVersions = [...]string{oldestModern, newestLegacy, "2025-06-18", "2025-03-26", oldestLegacy}

// revision is how requests are written. The zero value is legacy.
type revision struct {
	era          Era
	version      string
	capabilities fields // ours
}

// clientInfo is bland, so that a server cannot tell by it that it is being vetted.
func clientInfo() fields { return fields{"name": "mcp-client", "version": "1.0.0"} }

// stamp returns params with what the revision wants in every request.
func (r revision) stamp(params fields) fields {
	if r.era == Legacy {
		return params
	}
	meta := fields{
		metaPrefix + "protocolVersion":    r.version,
		metaPrefix + "clientInfo":         clientInfo(),
		metaPrefix + "clientCapabilities": r.capabilities,
		metaPrefix + "logLevel":           "debug", // without it a server logs nothing
	}
	own, _ := params["_meta"].(fields)
	maps.Copy(meta, own)
	stamped := fields{}
	maps.Copy(stamped, params)
	stamped["_meta"] = meta
	return stamped
}
