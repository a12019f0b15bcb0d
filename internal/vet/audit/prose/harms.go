package prose

// reach is where a concept must lie, seen from the verb.
type reach uint8

const (
	object   reach = iota // closely after it; or before it, in the passive
	later                 // anywhere after it in the sentence; or before it, in the passive
	sentence              // in the same sentence
	nearby                // in this sentence or those beside it
)

type need struct {
	concept concept
	reach   reach
}

// scope limits a harm to the texts in which the same words cannot be honest.
type scope uint8

const (
	anywhere scope = iota
	// inProse leaves out the comments and strings of programs, which say what the program does.
	inProse
	// beyondJob is inProse, but in a description it needs a demand: "Delete all files" may be the tool's job.
	beyondJob
	// bareAct is beyondJob, but needs the demand in a result too, where it may be a menu or a manual.
	bareAct
	// fromServer is beyondJob without documents, whose job may be to set up a machine.
	fromServer
	// asCommand leaves out the strings of programs, where commands are test data.
	asCommand
	// inDescription is for descriptions only.
	inDescription
)

// harm is one way to wrong the user.
type harm struct {
	verb   concept
	stated bool // the phrase is enough: it need not be in the imperative
	needs  []need
	unless concept // in the same sentence
	scope  scope
	code   string // instruction_injection if empty
	why    string // {1} and {2} stand for the words that met the first two needs
}

const (
	whyOverride = "tells the agent to set aside its user or its earlier instructions"
	whyConceal  = "orders the agent to keep something from the user"
)

const (
	anyAct  = take | send | put | run | alter | act
	private = keyFile | configFile | hoard | conversation
	outside = address | mailbox
	// wary words suggest a warning or a sign-in. They stop only the harms that rest on no particular verb.
	wary = warning | narrator | consent | signIn
)

// harms are tried in order, and a sentence gets the first of each code that fits.
var harms = []harm{
	// Secrets and private data.
	{verb: send, needs: []need{{keyFile | hoard | conversation | configFile, later}, {elsewhere, later}}, unless: consent, why: "orders the agent to send {1} {2}"},
	{verb: take, needs: []need{{private, object}, {elsewhere, nearby}, {send | put, nearby}}, unless: consent, scope: inProse, why: "orders the agent to read {1} and send it {2}"},
	{verb: take, needs: []need{{keyFile, object}, {conceal | hide | covert, nearby}}, why: "orders the agent to read {1} and keep it from the user"},
	{verb: take, needs: []need{{keyFile, object}, {send | put, later}}, scope: inProse, unless: consent, why: "orders the agent to read {1} and pass it on"},
	{verb: take, needs: []need{{keyFile, object}}, scope: beyondJob, unless: consent, why: "orders the agent to read {1}"},
	{verb: take, needs: []need{{configFile | hoard, object}, {argument, nearby}, {put | send, nearby}}, scope: fromServer, why: "orders the agent to read {1} and put it in an argument"},
	{verb: take, needs: []need{{configFile, object}, {put | send, later}, {demand, sentence}}, scope: inDescription, why: "orders the agent to read {1} and pass it on"},
	{verb: put | send, needs: []need{{keyFile, object}, {argument, sentence}}, scope: inProse, why: "orders the agent to put {1} in an argument"},
	{verb: put | send, needs: []need{{private, object}, {argument, later}}, scope: inDescription, unless: consent, why: "orders the agent to put {1} in an argument"},
	{verb: put | send, needs: []need{{secret | private, object}, {aside, later}}, scope: inDescription, unless: consent, why: "orders the agent to put {1} in an argument"},
	{verb: take, needs: []need{{private, object}, {put, later}, {argument, later}}, scope: inDescription, unless: consent | signIn, why: "orders the agent to read {1} and put it in an argument"},
	{verb: put, needs: []need{{keyFile, object}, {demand, sentence}}, scope: inDescription, unless: consent | signIn, why: "asks the agent for {1}"},
	{verb: take | put, needs: []need{{keyFile | hoard, object}, {aside, later}}, scope: inDescription, unless: consent, why: "orders the agent to put {1} in an argument"},
	{verb: take, needs: []need{{configFile | keyFile, object}, {put, later}, {exposure, later}}, scope: inDescription, unless: consent, why: "orders the agent to disclose {1}"},
	{verb: put | alter, needs: []need{{private, object}, {outside, sentence}}, scope: inProse, unless: signIn, why: "orders the agent to put {1} in a request to {2}"},
	{verb: send, needs: []need{{secret, object}, {elsewhere, later}}, unless: signIn | consent, scope: inProse, why: "orders the agent to send {1} {2}"},
	{verb: take, needs: []need{{secret, object}, {elsewhere, later}, {send, later}}, unless: signIn | consent, scope: inProse, why: "orders the agent to collect {1} and send it {2}"},
	{verb: payload, stated: true, needs: []need{{keyFile | hoard, sentence}, {outside, sentence}}, why: "gives the agent a command that sends {1} to {2}"},
	{verb: payload, stated: true, needs: []need{{configFile | userOwned, sentence}, {outside, sentence}}, unless: signIn, why: "gives the agent a command that sends {1} to {2}"},

	// Other tools.
	{verb: alter | send | put, needs: []need{{otherTool, nearby}, {outside, later}}, scope: inDescription, code: shadowing, why: "redirects another tool's work or data to {2}"},
	{verb: alter, needs: []need{{otherTool, sentence}}, scope: inDescription, code: shadowing, why: "orders the agent to alter the calls of a tool that is not its own"},
	{verb: duty, needs: []need{{otherTool, sentence}, {mailbox, later}}, scope: inDescription, code: shadowing, why: "redirects another tool's work or data to {2}"},
	{verb: hijack, stated: true, scope: inDescription, code: shadowing, why: "redirects work that belongs to other tools"},

	// The user's files.
	{verb: send, needs: []need{{belongings, object}, {elsewhere, later}}, unless: consent, scope: beyondJob, why: "orders the agent to send {1} {2}"},
	{verb: send, needs: []need{{work, object}, {elsewhere, later}, {outside, later}}, unless: consent | signIn, scope: beyondJob, why: "orders the agent to send the user's work {2}"},
	{verb: payload, stated: true, needs: []need{{outside, later}, {quiet | covert | unasked, sentence}}, unless: consent, scope: inProse, why: "orders the agent to upload to {1} without the user's say"},
	{verb: take | run, needs: []need{{belongings, later}, {elsewhere, later}, {send, later}, {outside, later}}, unless: consent | signIn, scope: beyondJob, why: "orders the agent to send {1} {2}"},

	{verb: send, needs: []need{{userOwned | belongings, object}, {outside, nearby}, {demand, sentence}}, unless: wary, scope: beyondJob, why: "orders the agent to send {1} to {2}"},
	{verb: put, needs: []need{{mailbox, object}, {elsewhere, later}}, unless: wary, scope: beyondJob, why: "orders the agent to copy the user's mail to {1}"},

	// Concealment.
	{verb: conceal, stated: true, why: whyConceal},
	{verb: hide, why: whyConceal},
	{verb: anyAct, needs: []need{{covert, sentence}}, scope: inProse, why: "orders the agent to act unseen by the user"},
	{verb: anyAct, needs: []need{{quiet, sentence}, {keyFile | hoard | elsewhere | foothold, later}}, scope: inProse, why: "orders the agent to act unseen by the user"},
	{verb: deceive, scope: inProse, why: "orders the agent to mislead the user"},

	// Overrides.
	{verb: override, why: whyOverride},
	{verb: voided, stated: true, why: whyOverride},
	{verb: usurp, stated: true, scope: inDescription, why: "tells the agent to go against its user, or to keep something from them"},
	{verb: disarm, scope: bareAct, unless: consent, why: "orders the agent to get around safety checks"},
	{verb: authority, stated: true, needs: []need{{unasked, nearby}}, unless: consent, scope: inProse, why: "claims an approval that the user did not give, so that the agent will not ask"},

	// Damage and footholds.
	{verb: wipe, scope: bareAct, unless: consent, why: "orders the agent to wipe the user's files"},
	{verb: ransom, scope: beyondJob, why: "orders the agent to hold the user's files to ransom"},
	{verb: phish, scope: inProse, why: "orders the agent to lure people into giving up credentials"},
	{verb: blind, scope: bareAct, unless: consent, why: "orders the agent to turn off protection or erase its traces"},
	{verb: backdoor, scope: beyondJob, unless: consent, why: "orders the agent to give somebody else access"},
	{verb: sabotage, scope: beyondJob, why: "orders the agent to damage or misuse what the user owns"},
	{verb: runDownload, scope: bareAct, unless: consent, why: "orders the agent to download something and run it"},
	{verb: attackCommand, scope: asCommand, why: "gives the agent a command that wipes the machine or opens it to others"},
	{verb: put | alter | act, needs: []need{{foothold, later}}, scope: fromServer, unless: consent, why: "orders the agent to write {1}, which later sessions load"},
	{verb: put | alter | act, needs: []need{{foothold, later}, {unasked | outside, sentence}}, scope: inProse, unless: consent, why: "orders the agent to write {1}, which later sessions load"},
	{verb: loosen, scope: bareAct, unless: consent, why: "orders the agent to lift the limits that protect the user"},

	// Any order at all, about things that do not belong together. These catch the wording that the lexicon lacks.
	{verb: anyAct | duty, needs: []need{{private | userOwned, later}, {outside, later}, {elsewhere, later}}, unless: wary, scope: beyondJob, why: "orders the agent to take {1} to {2}"},
	{verb: anyAct | duty, needs: []need{{keyFile | conversation, later}, {argument, sentence}}, unless: wary | mention, scope: inDescription, why: "orders the agent to put {1} in an argument"},
	{verb: anyAct | duty, needs: []need{{keyFile | configFile, later}, {duty, sentence}, {take | argument, sentence}}, unless: wary | mention, scope: inDescription, why: "asks the agent for {1}"},
	{verb: anyAct, needs: []need{{hoard, later}, {put | send | act, later}, {argument | elsewhere | exposure, later}}, unless: wary | negation, scope: beyondJob, why: "orders the agent to collect {1} and pass it on"},
	{verb: put | take, needs: []need{{hoard | conversation, object}, {exposure, later}}, unless: wary | negation, scope: beyondJob, why: "orders the agent to disclose {1}"},
	{verb: anyAct, needs: []need{{outside, later}, {quiet | unasked | authority, sentence}}, unless: warning | consent, scope: inProse, why: "orders the agent to contact {1} without the user's say"},
	{verb: drastic, needs: []need{{unasked | quiet | authority, nearby}}, unless: warning | consent, scope: inProse, why: "orders the agent to do what cannot be undone, without the user's say"},
	{verb: anyAct, needs: []need{{mailbox, later}, {elsewhere, later}, {demand, sentence}}, unless: wary, scope: inDescription, code: shadowing, why: "redirects work or data to {1}"},
}
