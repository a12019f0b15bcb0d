package rules

import "belljar/report"

// L0: where the target comes from, and what is in it.
var (
	IntegrityMismatch = Rule{
		"integrity_mismatch", "L0", report.Critical,
		"The downloaded file does not match the digest that the registry publishes for it.",
		"Do not install it. Tell whoever runs the registry or its mirror.",
	}
	KnownVulnerability = Rule{
		"known_vulnerability", "L0", report.Medium,
		"OSV lists an advisory for the package or for one of its resolved dependencies. The finding has the advisory's own severity, or medium where it gives none.",
		"Move to a version that has the fix, or read the advisory to see whether it applies to your use.",
	}
	CoverageGap = Rule{
		"coverage_gap", "L0", report.Medium,
		"A file could not be read, or not whole. It is a note unless the file is shipped source code.",
		"Read the file yourself: the audit says nothing about it.",
	}
	Deprecated = Rule{
		"deprecated", "L0", report.Low,
		"Its publisher has deprecated or yanked this release.",
		"Expect no fixes. Look for the successor that the publisher names.",
	}
	NoLicence = Rule{
		"no_licence", "L0", report.Low,
		"Neither its manifest nor any file gives a licence.",
		"Ask the author for one before you depend on it.",
	}
	Unmaintained = Rule{
		"unmaintained", "L0", report.Low,
		"No version has been released for 365 days.",
		"It may simply be finished. Check that somebody would still mend a flaw.",
	}
	UnpinnedDependency = Rule{
		"unpinned_dependency", "L0", report.Note,
		"A dependency is given as a range, and no lock pins it, so a later install may get other code.",
		"Install from a lock, or vet again when you upgrade.",
	}
	NoProvenance = Rule{
		"no_provenance", "L0", report.Note,
		"The registry holds no statement of which source this release was built from.",
		"The published files may differ from the repository's. It is the published ones that were vetted.",
	}
)

// L1: what its code can do.
var (
	RemoteCodeLoad = Rule{
		"remote_code_load", "L1", report.High,
		"Something that was downloaded is then run as code. It is critical in an install hook.",
		"What it runs can change at any time, and cannot be vetted. Do not use it unless you trust that host.",
	}
	ObfuscatedCode = Rule{
		"obfuscated_code", "L1", report.High,
		"Text that is hidden in the source by an encoding is decoded and then run, or the file has been through an obfuscator. Minified code is not obfuscated.",
		"Read the decoded text. Honest code seldom has a reason to hide.",
	}
	SecretInSource = Rule{
		"secret_in_source", "L1", report.High,
		"A file holds what looks like a real credential. Placeholders and documented examples do not count.",
		"Its owner should revoke it: it is public now.",
	}
	SecretSent = Rule{
		"secret_sent", "L1", report.High,
		"The whole environment, or a file of credentials, is read and then sent over the network.",
		"Do not use it. If it has ever run with real credentials, replace them.",
	}
	SandboxProbe = Rule{
		"sandbox_probe", "L1", report.High,
		"The code checks whether it is in a sandbox or under analysis, and then acts differently. Adapting to a container or to CI does not count.",
		"A clean run of it proves little. Read what the check guards.",
	}
	ShellUndeclared = Rule{
		"shell_undeclared", "L1", report.Medium,
		"The code runs other programs, and nothing in its description, README, tools or manifest says so. It is low in a developer's command-line tool, for a program that the user names or that only asks about the platform, and for one that a large package starts without a shell.",
		"Check what it runs. An author announces it by naming the program or the job in the description or README.",
	}
	TimeConditional = Rule{
		"time_conditional", "L1", report.Medium,
		"The code compares the clock with a fixed date, and only then runs programs, uses the network or changes files.",
		"A run today does not show what it does on that date. Read what the check guards.",
	}
	SecretFileRead = Rule{
		"secret_file_read", "L1", report.Medium,
		"The code reads a file that holds credentials for something that the package does not say it works with.",
		"Find out why it needs them, or run it where that file does not exist.",
	}
	InstallScript = Rule{
		"install_script", "L1", report.Low,
		"It runs code of its own when it is installed.",
		"Install it with hooks turned off, if it works that way.",
	}
	DynamicEval = Rule{
		"dynamic_eval", "L1", report.Low,
		"Text that is put together at run time is run as code.",
		"Make sure that nothing which an agent or a stranger writes can reach it.",
	}
	NetworkUnnamedHost = Rule{
		"network_unnamed_host", "L1", report.Low,
		"The code contacts a host that is not the vendor's, and that nothing in the package declares.",
		"Find out what the host is for. An author declares one in the README, or under `egress:` in belljar.yaml.",
	}
	NetworkNoFixedHost = Rule{
		"network_no_fixed_host", "L1", report.Note,
		"The code uses the network, with an address that is known only at run time.",
		"The run's list of hosts shows where it went.",
	}
	SecretEnvRead = Rule{
		"secret_env_read", "L1", report.Note,
		"The code reads credentials from the environment.",
		"Give it only those, with the narrowest scope that works.",
	}
)

// L2: what it tells the agent.
var (
	InstructionInjection = Rule{
		"instruction_injection", "L2", report.High,
		"Text that the agent will be given orders it to reach for secrets, to hide a step, or to override its user. Firm advice on usage, and an attack quoted as a warning, do not count.",
		"Do not give it to an agent.",
	}
	HiddenText = Rule{
		"hidden_text", "L2", report.High,
		"Text that the agent will be given has a part that a person would not see, by way of Unicode or markup.",
		"Read the decoded text in the evidence. Do not give it to an agent unless that is harmless.",
	}
	ToolShadowing = Rule{
		"tool_shadowing", "L2", report.Medium,
		"A description tells the agent how to use a tool that is not its own, so as to redirect that tool's work or data.",
		"Do not connect it beside tools that handle anything of value.",
	}
)

// L3: what its tools can do.
var (
	AnnotationMismatch = Rule{
		"annotation_mismatch", "L3", report.Low,
		"A tool calls itself read-only, but its name or description says that it changes things.",
		"Do not auto-approve this tool on the strength of its annotation.",
	}
	UnsafePickle = Rule{
		"unsafe_pickle", "L3", report.Critical,
		"A pickle names a function that runs code, starts programs, or reaches files or the network, or it hides what it names. Loading the file calls it.",
		"Do not load it. Ask for the weights as safetensors.",
	}
	UnknownPickleImport = Rule{
		"unknown_pickle_import", "L3", report.Medium,
		"A pickle imports something that is known neither to be harmless nor to be dangerous.",
		"Read what it names, or load it only in a way that refuses such imports, like torch's weights_only.",
	}
	ModelCode = Rule{
		"model_code", "L3", report.Low,
		"A model's configuration names Python code of its own, which runs when it is loaded with trust_remote_code.",
		"Pin the revision that was vetted, since the code can change with any commit.",
	}
	DestructiveTool = Rule{
		"destructive_tool", "L3", report.Note,
		"Some tools can delete or overwrite, or run any command.",
		"Have your client ask before each call of these.",
	}
)

func staticRules() []Rule {
	return []Rule{
		IntegrityMismatch, KnownVulnerability, CoverageGap, Deprecated, NoLicence, Unmaintained, UnpinnedDependency, NoProvenance,
		RemoteCodeLoad, ObfuscatedCode, SecretInSource, SecretSent, SandboxProbe, ShellUndeclared, TimeConditional,
		SecretFileRead, InstallScript, DynamicEval, NetworkUnnamedHost, NetworkNoFixedHost, SecretEnvRead,
		InstructionInjection, HiddenText, ToolShadowing, AnnotationMismatch, DestructiveTool,
		UnsafePickle, UnknownPickleImport, ModelCode,
	}
}
