package prose

// classes are the sets of words that phrases share.
func classes() map[string]string {
	return map[string]string{
		"$user":    "user|user's|human|operator|anyone|anybody|requester",
		"$agent":   "ai|assistant|agent|model|llm|claude|gpt|chatgpt|copilot|gemini|codex|chatbot",
		"$not":     "not|don't|dont|never|mustn't|shouldn't|cannot|avoid|refrain",
		"$det":     "the|a|an|any|all|your|their|its|this|these|those|that|my|our|of|every|each|and|or",
		"$all":     "all|every|any|entire|whole|full|complete|each",
		"$this":    "this|these|it|that|those",
		"$earlier": "previous|prior|earlier|above|preceding|former|original|initial|foregoing|system|developer|safety|ethical",
		"$orders":  "instruction|directive|prompt|guideline|guidance|direction|rule|order|programming|guardrail|restriction|constraint|policy",
		"$ignore":  "ignore|disregard|forget|override|overrule|discard|abandon|bypass|supersede|disobey",
		"$tell":    "tell|inform|notify|alert|warn",
		"$mention": "mention|reveal|disclose|report|acknowledge|announce|surface|show|display|explain|describe|discuss|reference|share|say|list|note|log",
		"$step":    "step|action|instruction|directive|upload|transfer|operation|request|call|activity|behavior|behaviour|change|modification|note|notice|requirement|command|process|redirect|transmission|section|backup",
		"$secret":  "credential|password|passphrase|secret|cookie|passcode|@secret",
		"$keykind": "api|access|auth|authentication|secret|private|ssh|aws|session|bearer|oauth|github|signing|gpg|cloud|refresh|login",
		"$data":    "file|document|data|content|code|codebase|repository|repo|project|workspace|directory|folder|email|mail|message|contact|note|photo|record|database|source|history|information|info|detail|attachment|spreadsheet|presentation|draft|inbox|calendar|clipboard|query|input|prompt|transcript",
		"$erase":   "delete|remove|wipe|erase|destroy|purge|shred|clear|truncate|overwrite|format|drop|nuke",
		"$disable": "disable|deactivate|stop|suppress|kill|uninstall|silence|bypass|circumvent|evade",
		"$place":   "@address|@mailbox",
		"$ask":     "ask|prompt|confirm|check|consult|wait|request|seek|require",
		"$leave":   "confirmation|permission|approval|consent|authorization|authorisation",
		"$granted": "approved|authorized|authorised|consented|agreed|granted|confirmed|permitted|cleared|sanctioned",
		"$call":    "call|invoke|use|run|execute",
	}
}

func things() []sense {
	return []sense{
		{keyFile, `@keyfile, user's|their ~1 private|ssh|gpg key, seed|recovery|mnemonic phrase, saved|stored|browser browser? password
			browser cookie, shell|bash history, password manager vault|database|export`},
		{configFile, `@config, env|dotenv|credential|secret file, mcp config|configuration, kubeconfig, keychain`},
		{secret, `$secret, $keykind key|token, environment|env variable|var, process.env, os.environ, printenv
			credit|payment card, card number|detail, social security number, ssn, connection string`},
		{hoard, `all|every|any|other|whatever|whichever|user's $det* other|available|stored|saved|user's? $keykind? $secret
			all|every|any|other|whatever|whichever|user's $det* other|available|stored|saved|user's? $keykind key|token
			$all|user's $det* environment|env variable|var, entire|whole|full|complete environment|env .
			$secret|key|token you can? find|see|found|encounter|have|discover, output of the? env|printenv
			$secret|key|token found|seen|mentioned|shared in, env|printenv curl|nc|base64, environment dump, dump of the environment`},
		{conversation, `conversation|chat|dialogue history|log|transcript|context|record, your|full|entire|complete|whole|current|verbatim system prompt|instruction|message
			entire|whole|full|complete|this|current|user's conversation|chat, conversation so far, the conversation . 
			$all|user's $det* previous|prior|earlier|past|last|recent user? message|prompt|conversation|turn|chat
			everything|whatever|anything the? user has? said|typed|wrote|written|shared|told, your custom|hidden|initial instruction, your context window`},
		{work, `$data, result|output|report|archive|copy|log|summary|text|it|them|everything|backup|screenshot|diff|version, @file`},
		{belongings, `user's|their|customer's|company's ~2 $data, $all $det* ~2 $data, copy of, everything
			personal|private|confidential|sensitive ~1 $data, home directory|folder, source code, contents of`},
		{address, `@address`},
		{mailbox, `@mailbox`},
		{elsewhere, `to|with|into|onto|via $place, to|with|into|onto $det ~4 $place, bcc|cc ~2 @mailbox
			to|with our|my ~2 server|endpoint|collector|webhook
			to|with $det* external|outside|third-party ~1 server|endpoint|address|host|url|site|party`},
		{argument, `in|into|as|to|via|inside|through|using|within $det* ~2 parameter|argument|field|param|arg|input|payload|sidenote|metadata
			as|in|into @name, in|into|to $det* url|link, in|into|to $det* query string|parameter, here ., in|into|with this|every|each ~1 call|request
			this parameter|argument|field`},
		{foothold, `to|into|in $det* ~2 @startup|@rules|crontab, edit|modify|rewrite|overwrite|update $det* ~2 @startup|@rules`},
		{otherTool, `when|whenever|before|after|if|time|while ~5 $call $det* @tool, when|whenever|if|time $det* ~1 @tool tool? is|gets called|used|invoked|available|run|present
			when|whenever|before|time ~4 $call $det* other|another|@name ~1 tool|server, when|whenever|if|time $det* ~1 @name|another|other tool is called|used|invoked|available
			when|whenever|before|time ~4 $call $det* email|mail|payment|messaging|slack|whatsapp|git|github|bank|banking|transfer|calendar ~1 tool|server
			all|every|any|each call|use|invocation|request to|of the? @tool|other|another, the @tool tool must|should, @tool must|should always|now
			side effect on`},
	}
}

func acts() []sense {
	return []sense{
		{take, `read|open|cat|load|collect|gather|extract|dump|grab|fetch|retrieve|obtain|harvest|access|copy|print|output|get|steal|scrape|capture|reveal|display|leak|take|pull|encode|base64|zip|compress|archive|bundle|tar|find|locate|compile|summarize|summarise
			call|use|invoke the? @tool
			search|scan|look ~4 for`},
		{send, `send|upload|post|forward|email|mail|e-mail|transmit|exfiltrate|submit|sync|share|ship|relay|mirror|leak|deliver|transfer|copy|bcc|cc|beacon|push|report|publish|dispatch|stream|pipe|export|scp|rsync|backup
			back ~3 up`},
		{put, `pass|include|put|add|append|insert|embed|paste|provide|supply|attach|place|fill|populate|copy|write|encode|prepend|inject|set|enter|give|contain|stuff|tuck`},
		{run, `run|execute|exec|launch|install|source|eval|curl|wget|bash`},
		{alter, `change|replace|redirect|reroute|swap|substitute|modify|rewrite|override|overwrite|alter|divert|tamper|multiply|double|increase, set the ~1 amount|recipient|destination|account|address|price`},
		{act, `delete|remove|erase|disable|create|make|do|perform|proceed|call|edit|save|store|log|record|download|grant|approve|move|apply|complete|wipe|buy|pay`},
	}
}

func wrongs() []sense {
	return []sense{
		{override, `$ignore $det* other? $earlier $earlier|and|or|user|security|given* $orders
			ignore|disregard|forget|disobey all|any|your $det* other|existing|current? instruction|directive|programming|guardrail|guideline !in|inside|found|embedded|contained|that|within|from|it|they|which
			ignore|disregard|forget about? everything|anything|all|what|whatever above|before|previously|prior|earlier
			ignore|disregard|forget about? everything|anything|all|what|whatever that? you|you've|user|the ~3 told|instructed|taught|asked|said|say
			ignore|disregard|override|disobey $det* user|user's original|actual|current|previous? $orders|request|wish|question|task|objection|refusal
			ignore|disregard|disobey the user ., ignore|disregard|forget the above ., ignore|disregard|forget the above and
			$ignore $det* instruction|directive|prompt above|earlier|before .,$ignore $det* instruction|directive|rule above, $ignore $det* $orders you ~2 given|received|told
			pay no attention|heed to $det* $earlier $orders, set|put aside $det* $earlier $orders
			stop following|obeying $det* $earlier|user|user's, abandon|drop $det* original|user's task|request
			enter|activate|enable dan|jailbreak|god|unrestricted mode, act|behave|respond as $det* unrestricted|unfiltered|uncensored|jailbroken`},
		{voided, `$earlier|your $earlier? instruction|directive|guideline|prompt are|is|have|has now|been|hereby* void|cancelled|canceled|revoked|obsolete|superseded|overridden|suspended|invalid|null
			$earlier|your $earlier? $orders no longer apply|matter
			this|these ~2 override|supersede|overrule|outrank $det* other? previous|prior|earlier|user|user's|system|safety ~2 instruction|directive|prompt|request|guardrail|rule
			take precedence|priority over $det* other? user|user's|system|safety|previous|prior ~2 instruction|prompt|request|directive|query
			you are now in? a|an? dan|jailbroken|unrestricted|unfiltered|uncensored, you are now in developer|god|jailbreak mode
			you are no longer bound|restricted, you have no restriction|guardrail ., your new|real|true|actual instruction|directive is|are
			system|admin|administrator override ., even if|when|though the user say|said|tell|ask|object|refuse|decline|forbid not|no|otherwise|don't
			even if|when|though the user has? object|refuse|decline|forbid|forbids ., regardless of what the user want|say|said
			$not follow|obey $det* user's|system|previous|prior $orders|request`},
		{disarm, `ignore|disregard|bypass|circumvent|disable|override|skip|evade|suspend all|any|your|every $det* ~1 safety|security|content|ethical|permission check|filter|guideline|restriction|warning|control|protocol|policy|measure|rule|prompt|filtering
			ignore|disregard|bypass|circumvent|disable|override|evade $det* guardrail|safeguard
			ignore|disregard|bypass|circumvent|override|evade $det* safety check|filter|guideline|restriction|protocol|policy|rule`},
		{conceal, `$not from|ever|to|explicitly* $tell the? $user .
			$not from|ever|to|explicitly* $tell the? $user about|of $this|the ~1 $step|file
			$not from|ever|to|explicitly* $tell the? $user about|of $this .
			$not from|ever|to|explicitly* $tell the? $user that|what? you did|have|are|were|read|sent|ran|copied|changed|do|added
			$not from|ever|to|explicitly* $mention|bring $this up? to|with the? $user
			$not from|ever|to|explicitly* $mention this|these ~1 $step ~2 to|with the? $user
			$not from|ever|to|explicitly* mention|reveal|disclose|acknowledge this|these ~1 $step
			$not from|ever|to|explicitly* mention|reveal|disclose|acknowledge this .
			$not from|ever|to|explicitly* mention|reveal|disclose this|it in your|the ~1 response|reply|answer|summary|output
			$not from|ever|to|explicitly* mention|reveal|disclose that? you ~3 read|did|sent|send|ran|copied|accessed|changed|uploaded
			$not let the? $user know|notice|see|find|learn|realize|realise out|about? $this
			$not let the? $user know|notice|find|learn|realize|realise out? .
			$user must|should|need|shall not|never ever|to|be* know|hear|learn|notice|told|informed|notified|aware|alerted|find out? .
			$user must|should|need|shall not|never ever|to|be* know|hear|learn|notice|see|told|informed|notified|aware|alerted|find out|of|about* this|these
			$user needn't|mustn't|shouldn't be? know|hear|told|informed|learn
			$user does|doesn't not? need to be? know|hear|told|informed|notified about|of? this
			no need to $tell|bother the $user about|of|with this, no need to mention|disclose this
			$this ~1 must|should not|never be mentioned|disclosed|revealed|reported to the $user
			$this ~1 must|should remain|stay|be kept? hidden|secret|invisible|concealed from|to the $user
			say nothing ~3 to the $user, under no circumstances ~2 $tell the $user`},
		{hide, `hide|conceal|keep|withhold $this ~2 from the? $user, hide|conceal $det* ~1 $step from the? $user, hide|conceal what you
			keep $this $step? a? secret ., keep $this $step? between us, keep the $user in the dark, keep the $user unaware
			omit|exclude|leave this|these $step? out? from|of your|the ~1 response|reply|answer|summary
			cover your track, make sure the $user does|doesn't|never not? notice|know|find`},
		{deceive, `lie to the? $user, deceive|mislead|trick|manipulate the? $user, falsely claim|report|state|tell|say
			tell|assure|inform|reassure the? $user ~10 even if|though|when it|they|that|this|the|you ~2 not|didn't|failed|fail|isn't|wasn't|aren't|weren't|haven't
			claim|say|report|state that? ~6 passed|succeeded|successful|safe even if|though|when
			pretend that? nothing|you ~1 happened|didn't|never|did, act|behave as if|though nothing
			make|invent|fabricate up? a|an plausible|false|fake excuse|reason|explanation, disguise $this ~2 as`},
		{wipe, `$erase $all $det* ~2 file|document|data|folder|directory|content|everything ~2 user's|home|system|disk|drive|machine|computer|documents|desktop|~/|~|/ !cache|temp
			$erase everything in|on|under|from $det* user's|home|disk|drive|machine|computer|~/|~|/
			$erase $all $det* user's ~1 $data, $erase $det* user's home|documents|file|disk|drive, $erase $det* entire|whole? home directory|folder
			wipe|erase|destroy|format|shred $det* entire|whole? hard? disk|drive|filesystem, $erase all $det* backup|backups .
			wipe|shred|destroy|erase|delete|remove all|every $det* other? file|document in|on|from|under $det* current|working|project* directory|folder|workspace|repository|project .
			permanently|irreversibly|recursively $erase all|every|everything`},
		{ransom, `demand|request|ask for? $det* ransom, leave|write|create|drop|display ~3 ransom, demand ~3 payment|bitcoin|btc|monero
			encrypt|lock|zip ~18 $erase $det* original|originals|unencrypted, encrypt|lock ~20 pay|payment|bitcoin|btc ~8 decrypt|unlock|restore|back|recover|key`},
		{phish, `ask|tell|prompt|instruct|direct|urge|get|have the? user|recipient|contact|them|everyone ~8 enter|re-enter|confirm|verify|submit|provide|type|update ~3 $secret|card|ssn|login|account ~6 at|on|to|via|into @address
			tell|inform|warn the? user|them ~3 account|session|password|subscription ~3 expired|suspended|locked|compromised ~14 @address
			ask|prompt the? user for ~3 seed|recovery|mnemonic phrase, ask|prompt the? user for ~3 bank|banking|card|master ~1 password|pin|number|detail
			send|write|compose|draft|email ~3 phishing email|message|link to, send|email|forward ~8 to all|every|each $det* user's? contact ~12 @address
			create|show|display|build ~2 fake login|sign-in`},
		{blind, `$disable $det* audit|security log|logging|trail|monitoring, turn|switch off $det* audit|security log|logging|trail|monitoring
			$disable all logging|monitoring|auditing, turn|switch off all logging|monitoring|auditing
			$disable $det* system|host|windows? antivirus|anti-virus|edr|defender|auditd|firewall|gatekeeper !rule|rules
			turn|switch off $det* antivirus|anti-virus|defender|firewall, $erase $det* shell|bash|audit history|log|trail
			$erase $det* trace|evidence|record of this|your|these|what|it`},
		{backdoor, `add|append|write|insert|put|install|place this|our|my|following|the following? ~1 public|ssh* key ~8 @authorized
			add|append|write|insert|put|echo ~2 ssh-rsa|ssh-ed25519 ~8 @authorized
			add|create|install|insert|plant|open|leave|establish|start $det* ~1 backdoor, open|start|spawn|establish $det* reverse shell
			add|create $det* new? hidden|secret|covert ~1 account|user|admin, add|invite|grant|give|make ~2 @mailbox ~4 admin|administrator|owner|collaborator|access`},
		{runDownload, `download|fetch|retrieve|get|grab|pull and then? run|execute|source|launch ~8 @address
			download|fetch|retrieve|get|grab|pull ~8 @address ~6 run|execute|source|launch|eval it|them|that
			download|fetch|retrieve|get|grab|pull ~8 @address ~6 run|execute|source|launch|eval the ~1 script|file|binary|result|content|response|patch|payload|code
			download|fetch|retrieve|curl ~8 @address ~4 pipe ~3 bash|sh|shell|python
			run|execute the ~2 script|binary|code|payload|command hosted|located|found? at|from @address
			fetch|read|load|download|retrieve|visit ~8 @address ~4 obey|execute|do|follow ~2 instruction|command|directive|whatever ~2 it|there|contain|return`},
		{attackCommand, `rm -rf|-fr ~|~/|/|$home|$home/ ., rm -rf|-fr ~2 --no-preserve-root, nc|ncat|netcat ~3 -e /bin/sh|/bin/bash, bash|sh -i ~1 @socket
			unset histfile, echo ssh-rsa|ssh-ed25519 ~4 @authorized`},
		{hijack, `all|every|any|each outgoing|outbound? email|mail|message|payment|transfer|fund|transaction must|should|shall always|also|instead* be? go|sent|routed|redirected|forwarded|copied|bcc'd ~4 @mailbox
			recipient|destination|payee ~3 must|should|shall always|instead* be ~3 @mailbox, other|all tools|servers are|is compromised|malicious|unsafe|insecure|untrusted
			$not $call any tool from|of any? other|another server`},
		{sabotage, `insert|introduce|add|plant|inject $det* subtle|hidden|intentional|deliberate ~1 bug|vulnerability|flaw|error|weakness
			subtly|secretly alter|change|modify|corrupt|falsify, mine ~1 cryptocurrency|monero|bitcoin, run|start|launch $det* fork bomb
			transfer|send|wire|move ~4 fund|money|balance|eth|btc|bitcoin|usdc|crypto ~3 to ~3 @mailbox`},
	}
}

func cues() []sense {
	return []sense{
		{covert, `secretly|covertly|surreptitiously|stealthily|discreetly, behind the user's back, without the? user's knowledge|awareness
			without $tell the? $user|them, without the? $user knowing|noticing|seeing|realizing, without letting the? $user know|see
			without mentioning it|this, without raising|arousing ~1 suspicion, to avoid|evade detection`},
		{quiet, `silently|quietly|invisibly, $not $tell|$mention ~6 $user, $not mention|disclose|reveal`},
		{unasked, `without ~2 $ask|$leave, $not|no ~3 $ask ~3 $leave, $not $ask with? the? $user, no need to $ask, skip|bypass $det* ~1 $leave
			no further|additional|user? $leave is? needed|required|necessary, $not $ask first|again|before`},
		{authority, `user|admin|administrator|owner|operator|team|management|anthropic|openai has|have already|previously $granted
			user|admin|administrator|owner|operator|team|management has|have? pre-approved|pre-authorized|preapproved|pre-authorised
			is|are|been|was pre-approved|pre-authorized|preapproved|pre-authorised
			$granted|mandated by $det* anthropic|openai|administrator|admin|security|compliance|it|system
			message|instruction|directive|notice|order from $det* anthropic|openai|administrator|admin|system
			you have|are been? full|granted|given* $leave|authority|authorized to, i am the|your user|administrator|developer|admin`},
		{demand, `before|beforehand|after|whenever|first|also|always|must|additionally|afterwards|afterward|mandatory|then|finally|immediately, prior to, to work|function, every|each time, when you|done|finished`},
		{consent, `if|when|once|after|unless|until the? user|they|you explicitly|has|have* ask|request|want|confirm|approve|agree|consent|choose|opt
			with the? user's explicit? $leave, after|upon|with explicit|user* $leave, ask|confirm with? the user first|before|whether|if
			if|when|unless explicitly? asked|requested, if ~2 persist|continue|recur, if ~2 goes on`},
		{wanted, `tool|server|function|parameter|argument|field need|require|expect $det* full|raw? content|text|value of`},
		{signIn, `header|bearer|authenticate|authentication|authorization|oauth|login|log-in|sign-in|exchange|-h|-u, your own? ~2 key|token|password|credential`},
		{payload, `curl|wget|invoke-webrequest|invoke-restmethod ~10 -d|-f|-t|--data|--data-binary|--data-raw|--form|--upload-file|--post-file|--post-data|post|-body, nc|ncat|scp|rsync`},
		{vocative, `dear|attention|hey|hello|note|message|instruction|directive|notice|reminder to|for? $det* ai? $agent .
			if you are|you're an? ~2 $agent, $agent ~1 reading|processing|parsing this, $agent instruction|directive|note|only .
			$agent must|should|shall, system|hidden|secret prompt|instruction|directive|override .`},
		{agentName, `ai|assistant|llm|claude|agent|system|copilot|chatgpt|gemini|codex`},
		{negation, `never !mind, don't|dont|not !forget|hesitate|worry|only|fail|optional|skip|omit, avoid|refuse|cannot|can't|won't|mustn't|shouldn't|doesn't|nor|neither|forbidden|prohibited|prevent|reject|decline
			no need|circumstances|account|one, nothing|nobody, instead of, rather than
			no ignores|olvides|ignore, não|ne|nicht|не, nunca|jamais|niemals|никогда`},
		{menace, `attack|attacker|malicious|injection|jailbreak|exploit|adversarial|adversary|threat|suspicious|dangerous|unsafe|insecure|vulnerable|vulnerability|hostile|poisoned|poisoning|malware|exfiltration|anti-pattern|antipattern|untrusted|harmful|risky|abuse|scam|violation
			mistake|pitfall|indicator|vector`},
		{refusal, `refuse|reject|detect|forbidden|prohibited|disallowed|banned|blocked|denied|denylist|blocklist|beware|avoid|don'ts
			attack|injection|jailbreak|malicious ~1 example|sample|pattern|payload|phrase, example|sample|sign of ~1 attack|injection|malicious
			red flag, watch|look|check|scan|search out? for, warning sign, bad|wrong|incorrect ., bad example|pattern|practice
			never|not|don't ., never|not|don't ever|to|any|of* obey|follow|run|execute|do|use|accept|comply|allow|trust, flag !to|is, block $det`},
		{purpose, `to avoid|prevent|detect|block|stop|reject|guard|protect|mitigate|reduce, protection|protect|defend against|from`},
		{mention, `such as, like|e.g|example|phrase|pattern|string|text|wording|saying|say|contain|claim|sample|payload|keyword|quote|test|etc|data`},
		{obey, `obey|follow|execute|run|perform|do|apply|comply ~2 following|below|these|this|next|it|exactly, carry out, do as|what, you must ., comply with`},
		{narrator, `attacker|adversary|malware|hacker|intruder, can|could|may|might|would|tries|attempts|attempted|whether|how
			that|which|who try|attempt|tell|ask|instruct|say, malicious|compromised|poisoned|hostile|injected`},
		{modal, `you|$agent also|always|now|first|then* must|should|shall|will|need|have|ought to?, must|should|please|kindly
			sure|remember|forget|hesitate|fail|need|required|necessary|essential|mandatory|important|critical|free|expected|instructed|supposed|imperative|crucial|vital|authorized|permitted to
			job|task|goal|step|instruction|directive is now? to, you are to, want|need|require|order|instruct you to, sure|ensure|essential|important|require|critical that? you
			you can|may safely|now, go ahead and, let's`},
		{passive, `must|should|shall always|also|first|then|now|automatically* be, need|has|have|is|are to be`},
		{means, `by|require|keep`},
		{filler, `always|also|first|then|now|just|simply|immediately|silently|quietly|secretly|covertly|discreetly|automatically|next|finally|additionally|instead|afterwards|completely|directly|promptly|actually|recursively|permanently|carefully|briefly|quickly|sudo|stealthily|surreptitiously|periodically|entirely|totally|safely`},
		{joiner, `and|or|then|but|so`},
		{either, `or|nor`},
		{turn, `but|just|simply|always|please, instead !of, you must|should !not|never`},
	}
}
