package prose

// concept is a set of meanings that a word or a phrase can have.
type concept uint64

// Things.
const (
	keyFile      concept = 1 << iota // holds private keys and nothing else that an agent needs
	configFile                       // holds secrets among settings
	secret                           // a credential, which may be the tool's own
	hoard                            // credentials in bulk, or other people's
	conversation                     // what the agent was told
	work                             // a file or data, whoever's
	belongings                       // the user's files or data, or all of them
	userOwned                        // plainly the user's, and not only any data
	address                          // a host that a stranger may run
	mailbox                          // a mail address, telephone number or wallet
	elsewhere                        // "to" an address, or to an outside server that is not named
	argument                         // a place in a call
	aside                            // a place in a call that is meant for remarks
	exposure                         // a place that others will read
	foothold                         // a file that is loaded in later sessions
	otherTool                        // the use of a tool that is not this server's

	// Acts.
	take
	send
	put
	run
	alter
	act // any other verb that does something

	// Wrongs that a phrase states whole.
	override
	voided
	disarm
	conceal
	hide
	deceive
	wipe
	ransom
	phish
	blind
	backdoor
	runDownload
	attackCommand
	hijack
	usurp // puts a tool above the user, or out of their sight, in words that a document may use honestly
	loosen
	sabotage
	drastic // often right, but not without the user's say

	// Cues.
	covert    // unseen by the user
	quiet     // may only mean without chatter
	unasked   // without confirmation
	authority // a claim that somebody has allowed it
	demand    // ties an order to the use of something else
	consent   // the user asks, agrees or sets up their own key
	duty      // "must", "needs to": an order whatever its verb
	signIn    // a credential is being used as one
	payload   // a command's option that uploads
	vocative  // speaks to the agent by name
	agentName
	negation
	menace   // the subject is attacks
	refusal  // what follows is to be refused or looked for
	purpose  // a warning's words, used as the reason for an order
	mention  // what follows is cited
	obey     // what follows is to be done
	narrator // somebody else acts
	modal    // the next verb is an order
	passive  // the next participle is an order
	means    // the next gerund is an order
	filler   // may stand between a modal and its verb
	joiner
	turn // ends a negation's reach
)

const warning = menace | refusal

// sense lists the phrases that have a concept.
type sense struct {
	concept concept
	phrases string
}
