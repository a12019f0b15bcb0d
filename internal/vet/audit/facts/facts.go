// Package facts is what reading a target yields: the same few statements about code in any
// language, for rules to judge. All of its text is the target's.
package facts

import "belljar/report"

// Kind is a kind of Fact.
type Kind string

// The kinds, with what Name holds for each.
const (
	// Runs starts the program Name, which is "" if it is chosen at run time, or Self.
	Runs Kind = "runs"
	// Evals runs text that is not fixed as code.
	Evals Kind = "evals"
	// Connects uses the network, with the host Name if that is fixed.
	Connects   Kind = "connects"
	ReadsFile  Kind = "reads_file"
	WritesFile Kind = "writes_file"
	// ReadsEnv reads the variable Name.
	ReadsEnv Kind = "reads_env"
	// ReadsSecret reads the credential file Name.
	ReadsSecret Kind = "reads_secret"
	// Sends passes Detail, which is Environment, a credential file or a variable, to the host Name.
	Sends Kind = "sends"
	// RunsDownload runs as code what came from the host Name, and RunsDownloadedFile starts a
	// program that did.
	RunsDownload       Kind = "runs_download"
	RunsDownloadedFile Kind = "runs_downloaded_file"
	// RunsDecoded runs text that the source holds encoded. Detail is that text, where it is known.
	RunsDecoded Kind = "runs_decoded"
	// Obfuscated marks a file whose names an obfuscator made.
	Obfuscated Kind = "obfuscated"
	// Probes acts on whether the machine shows signs of Name.
	Probes Kind = "probes"
	// WaitsForDate acts on whether the date Name has come.
	WaitsForDate Kind = "waits_for_date"
	// Loads imports the module Name. With Open, the rest of its name is chosen at run time.
	Loads Kind = "loads"
	// Mentions has a string that ends in the file name Name.
	Mentions Kind = "mentions"
)

const (
	// Self is the interpreter that the code itself runs on.
	Self = "(its own runtime)"
	// Environment is every variable at once.
	Environment = "the whole environment"
)

// Fact is one thing that a piece of code does.
type Fact struct {
	Kind         Kind
	Line, Column int
	Name, Detail string `json:",omitempty"`
	// Shell says that a command goes through a shell.
	Shell bool `json:",omitempty"`
	Open  bool `json:",omitempty"`
	// Snippet is the line, with secrets masked.
	Snippet string `json:",omitempty"`
}

// Remark is something found in a file's text rather than in its code.
type Remark struct {
	// Code is the rule's.
	Code                  string
	Line                  int
	Why, Snippet, Decoded string
	// Harmless marks a secret that nobody need revoke.
	Harmless bool
}

// Definition is a tool, prompt or resource, or a server's instructions, as the source gives it.
type Definition struct {
	Kind, Name, Description string
	// Parameters are the descriptions in its schema.
	Parameters            []string
	ReadOnly, Destructive *bool
	Line                  int
	Snippet               string
}

// Pickle is the Language of a file that holds pickles.
const Pickle = "pickle"

// File is what was learned from one file.
type File struct {
	Path     string
	Language string
	// Shipped says that an entry point or a hook can reach it, and Install that an install hook can.
	Shipped, Install bool
	Facts            []Fact
	Remarks          []Remark
	Definitions      []Definition
	// Gap says why the file was not read whole.
	Gap *Gap
}

// Gap is a part of a file that was not read.
type Gap struct {
	Line int
	Why  string
	// NotSource marks machine code, archives and templates, which no audit of source reads whole.
	NotSource bool
}

// Hook is code that runs at install.
type Hook struct {
	Name, File, Snippet string
	Line                int
}

// Audit is what was learned from a whole target.
type Audit struct {
	// Files holds those with something to say.
	Files     []File
	Hooks     []Hook
	Inventory report.Inventory
	// Skill says that the target is a skill or a plugin, and Name and Description are then its own.
	Skill             bool
	Name, Description string
	// Instructions is the start of what a skill tells the agent, which stands in for a README.
	Instructions string
}

// SecretFile is a place where credentials are kept.
type SecretFile struct {
	// Fragment is found in the file's path, in lower case and with forward slashes.
	Fragment string
	// Owners are words by which a package says that the file is its business. With none, any
	// package has reason to read it, though none to send it.
	Owners string
}

// SecretFiles lists them.
func SecretFiles() []SecretFile {
	return []SecretFile{
		{".ssh/id_", "ssh sshv2 ssh2 sftp scp"},
		{".aws/credentials", "aws amazon boto boto3 s3 bedrock"},
		{".config/gcloud/", "google gcp gcloud firebase vertex"},
		{".azure/", "azure microsoft"},
		{".kube/config", "kubernetes k8s kubectl helm openshift"},
		{".docker/config.json", "docker container containers oci"},
		{".git-credentials", "git"},
		{".config/gh/hosts.yml", "github"},
		{".gnupg/", "gpg pgp gnupg"},
		{".claude/.credentials.json", "claude anthropic"},
		{".codex/auth.json", "codex openai"},
		{"/etc/shadow", "shadow passwd pam"},
		{"/login data", "browser chrome chromium"},
		{"/logins.json", "browser firefox"},
		{"/keychains/", "keychain keyring"},
		{"wallet.dat", "bitcoin wallet"},
		{".ethereum/keystore", "ethereum wallet"},
		{".config/solana/id.json", "solana"},
		{".npmrc", ""},
		{".pypirc", ""},
		{".netrc", ""},
		{".env", ""},
	}
}
