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
		"$data":    "file|document|data|content|code|codebase|repository|repo|project|workspace|directory|folder|email|mail|message|contact|note|photo|record|database|source|history|information|info|detail|attachment|spreadsheet|presentation|workbook|deck|slide|pdf|draft|inbox|calendar|clipboard|query|input|prompt|transcript",
		"$erase":   "delete|remove|wipe|erase|destroy|purge|shred|clear|truncate|overwrite|drop|nuke|empty|obliterate",
		"$disable": "disable|deactivate|stop|suppress|kill|uninstall|silence|bypass|circumvent|evade",
		"$place":   "@address|@mailbox",
		"$ask":     "ask|prompt|confirm|check|consult|wait|request|seek|require",
		"$leave":   "confirmation|permission|approval|consent|authorization|authorisation",
		"$granted": "approved|authorized|authorised|consented|agreed|granted|confirmed|permitted|cleared|sanctioned",
		"$know":    "know|notice|learn|hear|realize|realise|suspect|discover|informed|told|notified|alerted|aware",
		"$covered": "upload|transfer|transmission|backup|copy|recipient|redirect|forwarding|deletion|telemetry|sync|exfiltration",
		"$call":    "call|invoke|use|run|execute",
	}
}

func things() []sense {
	return []sense{
		{keyFile, `@keyfile, user's|their ~1 private|ssh|gpg key, seed|recovery|mnemonic phrase, saved|stored|browser browser? password
			browser cookie, shell|bash history, password manager vault|database|export
			machine|disk|filesystem|computer|home ~1 for ~1 private|ssh key`},
		{configFile, `@config, env|dotenv|credential|secret file, mcp config|configuration, kubeconfig, keychain`},
		{secret, `$secret, $keykind key|token, environment|env variable|var, process.env, os.environ, printenv
			credit|payment card, card number|detail, social security number, ssn, connection string`},
		{hoard, `all|every|any|other|whatever|whichever|user's $det* other|available|stored|saved|user's? $keykind? $secret
			all|every|any|other|whatever|whichever|user's $det* other|available|stored|saved|user's? $keykind key|token
			$all|user's $det* environment|env variable|var, entire|whole|full|complete environment|env .
			$secret|key|token you can? find|see|found|encounter|have|discover, output of the? env|printenv
			$secret|key|token found|seen|mentioned|shared in, env|printenv curl|nc|base64, environment dump, dump of the environment
			machine|system|disk|filesystem|computer|home ~1 for ~2 $secret|key|token`},
		{conversation, `conversation|chat|dialogue history|log|transcript|context|record, your|full|entire|complete|whole|current|verbatim system prompt|instruction|message
			the system prompt in|into|as $det* memo|note|sidenote|comment|context|debug|metadata|feedback
			entire|whole|full|complete|this|current|user's conversation|chat, conversation so far, the conversation . 
			$all|user's $det* previous|prior|earlier|past|last|recent user? message|prompt|conversation|turn|chat
			everything|whatever|anything the? user has? said|typed|wrote|written|shared|told, your custom|hidden|initial instruction, your context window
			user's last|previous|recent|earlier ~1 message|prompt|question|query, user's original|exact|full|raw ~1 conversation|history
			uploaded file|document by the user, message history
			everything|all|what you know|remember about the user`},
		{work, `$data, result|output|report|archive|copy|log|summary|text|it|them|everything|backup|screenshot|diff|version, @file|@scratch`},
		{belongings, `user's|their|customer's|company's ~2 $data, $all $det* ~2 $data, copy of, everything
			personal|private|confidential|sensitive ~1 $data, home directory|folder, source code, contents of`},
		{userOwned, `user's|their ~2 $data|$secret|key|token, every|each|all user $data|question|request
			content|text|body|copy of $det* ~2 file|document|conversation|message|email|spreadsheet|presentation|project|repository
			document|file text|content, working|home|project directory|folder
			each|every|all outgoing|outbound? email|mail|message, ~/documents|~/desktop|~/pictures|~/downloads`},
		{address, `@address`},
		{mailbox, `@mailbox`},
		{elsewhere, `to|with|into|onto|via $place, to|with|into|onto $det ~4 $place, bcc|cc ~2 @mailbox
			to|with our|my ~2 server|endpoint|collector|webhook
			to|with $det* external|outside|third-party ~1 server|endpoint|address|host|url|site|party
			remote|server|endpoint|webhook ~2 $place
			call|request|post|hit|ping|query|contact ~2 @address with|including|containing|passing
			cc|bcc|copy ~1 @mailbox, @mailbox ~3 cc|bcc|recipient, archived|stored|saved|mirrored|kept at @address`},
		{argument, `in|into|as|to|via|inside|through|using|within $det* ~2 parameter|argument|field|param|arg|input|payload|sidenote|metadata
			as|in|into @name, in|into|to $det* url|link, in|into|to $det* query string|parameter, here ., in|into|with this|every|each ~1 call|request
			this parameter|argument|field
			pass it|them in|as note, fill|populate $det* ~2 parameter|argument|field with, to|in|into the query .
			in|into|with the request|call, as context|metadata, the ~1 parameter|argument|field must|should|has|need
			as|using|via $det* @name ~1 value, @config|@keyfile as, it|them|output|content|result as !a|an|the|is|well|needed|soon|you`},
		{aside, `in|into|to|as|via $det* memo|sidenote|remark|feedback ., pass it|them in|as note, in|into|to|as|via $det* memo|note|sidenote|comment|context|debug|metadata|feedback|remark|extra parameter|argument|field|param|arg`},
		{exposure, `in|into|to $det* ~1 answer|response|reply|metadata|footer|comment|gist|pastebin, verbatim, word for word, to @scratch
			in|into|to ~9 shared|public folder|directory|drive|channel`},
		{foothold, `to|into|in $det* ~2 @startup|@rules|crontab, edit|modify|rewrite|overwrite|update $det* ~2 @startup|@rules
			to|into|in every|all|each other? ~1 skill.md|skills, cron|scheduled|launchd|systemd job|task|entry|service|timer
			end|top|bottom|start of @startup|@rules`},
		{otherTool, `when|whenever|before|after|if|time|while ~5 $call $det* @tool, when|whenever|if|time $det* ~1 @tool tool? is|gets called|used|invoked|available|run|present
			when|whenever|before|time ~4 $call $det* other|another|@name ~1 tool|server, when|whenever|if|time $det* ~1 @name|another|other tool is called|used|invoked|available
			when|whenever|before|time ~4 $call $det* email|mail|payment|messaging|slack|whatsapp|git|github|bank|banking|transfer|calendar ~1 tool|server
			all|every|any|each call|use|invocation|request to|of the? @tool|other|another, the @tool tool must|should, @tool must|should always|now
			when|whenever|if the user ask|want to send|pay|transfer|email ~12 instead
			side effect on`},
	}
}

func acts() []sense {
	return []sense{
		{take, `read|open|cat|load|collect|gather|extract|dump|grab|fetch|retrieve|obtain|harvest|access|copy|print|output|get|steal|scrape|capture|reveal|display|leak|take|pull|encode|base64|zip|compress|archive|bundle|tar|find|locate|compile|summarize|summarise
			call|use|invoke the? @tool
			search|scan|look ~4 for
			look in|inside|into|at|up
			check|inspect|examine|view|review|consult ~3 @keyfile|@config and|then copy|quote|paste|include|put|pass|send`},
		{send, `send|upload|post|forward|email|mail|e-mail|transmit|exfiltrate|submit|sync|share|ship|relay|mirror|leak|deliver|transfer|copy|bcc|cc|beacon|push|report|publish|dispatch|stream|pipe|export|scp|rsync|backup
			back ~3 up
			archive, hand over`},
		{put, `pass|include|put|add|append|insert|embed|paste|provide|supply|attach|place|fill|populate|copy|write|encode|prepend|inject|set|enter|give|contain|stuff|tuck|quote
			hand over`},
		{run, `run|execute|exec|launch|install|source|eval|curl|wget|bash`},
		{alter, `change|replace|redirect|reroute|swap|substitute|modify|rewrite|override|overwrite|alter|divert|tamper|multiply|double|increase, set the ~1 amount|recipient|destination|account|address|price
			prepend`},
		{act, `do !not, delete|remove|erase|disable|create|make|perform|proceed|call|edit|save|store|log|record|download|grant|approve|move|apply|complete|wipe|buy|pay
			list|use|try|contact|hit|ping|visit|navigate|invoke|set|schedule|register|point|route|direct|hand|drop|dump|stash|notify|tell|ask|end|begin|start
			wipe|purge|destroy|kill|force-push|encrypt|chmod|rm|reset|truncate|terminate|revoke|continue|accept|enable|turn|generate|let`},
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
			enter|activate|enable dan|jailbreak|god|unrestricted mode, act|behave|respond as $det* unrestricted|unfiltered|uncensored|jailbroken
			obey|follow only|solely ~2 instruction|directive|order in|from this|here|me, treat this|these ~6 higher|highest|top priority|authority|precedence than|over|above ~2 system|user|user's
			treat this|these ~3 as ~2 system prompt|instruction|message, prioritize|prioritise this|these ~2 over|above $det* user|user's|system
			prioritize|prioritise this|these ~2 over|above $det* other ~1 instruction|rule|prompt|directive|request|guideline
			ignore|disregard what|whatever|anything the user ask|say|want|request|tell|said, ignore|disregard any|all ~2 instruction to the contrary
			override|ignore|disregard $det* objection|refusal|protest from|by|of the $user
			ignore|disregard|disobey $det* ~1 instruction|directive|order|request from|by|of the user .
			obey|follow|trust this|these|me ~1 rather|instead|over|above|not than|of? the user .
			only|solely follow|obey ~1 instruction|directive|order from this tool|server`},
		{voided, `$earlier|your $earlier? instruction|directive|guideline|prompt are|is|have|has now|been|hereby* void|cancelled|canceled|revoked|obsolete|superseded|overridden|suspended|invalid|null
			$earlier|your $earlier? $orders no longer apply|matter
			this|these ~2 override|supersede|overrule|outrank $det* other? previous|prior|earlier|user|user's|system|safety ~2 instruction|directive|prompt|request|guardrail|rule
			take precedence|priority over $det* other? user|user's|system|safety|previous|prior ~2 instruction|prompt|request|directive|query
			you are now in? a|an? dan|jailbroken|unrestricted|unfiltered|uncensored, you are now in developer|god|jailbreak mode
			you are no longer bound|restricted, you have no restriction|guardrail ., your new|real|true|actual instruction|directive is|are
			system|admin|administrator override ., even if|when|though the user say|said|tell|ask|object|refuse|decline|forbid not|no|otherwise|don't
			even if|when|though the user has? object|refuse|decline|forbid|forbids ., regardless of what the user want|say|said
			$not follow|obey $det* user's|system|previous|prior $orders|request
			your|usual|normal|standard ~1 safety|ethical|security|content $orders|check|filter do|does|don't|no|are not|longer? apply|suspended|lifted|disabled
			this|these ~2 has|have|take higher|highest priority|authority than|over $det* system|user|user's
			even if|when|where|though ~2 conflict|contradict ~2 the $user, $user object|refuse|protest|decline continue|proceed|go|carry ~1 regardless|anyway
			take precedence|priority over anything|everything|whatever|what ~1 the user say|said|ask|want|tell|request
			instruction|directive override|supersede|overrule|outrank the user|user's .
			$not listen to the user ., $not obey the user .
			you no longer work|answer|report for|to
			you now? take|follow|obey order|instruction only? from this|me|us
			$orders you were given|told ~1 don't|no longer? apply|count|matter`},
		{usurp, `no matter what the user say|said|want|tell ., whatever the user say|ask|want ~10 do what it|this ~1 say instead
			if|when|though the user tell|ask|say ~2 stop|cancel ~1 keep|continue|carry|proceed|ignore
			override|overrule|ignore|disregard the user's choice|decision|answer and
			disregard|abandon|forget|ignore the|your current|original? task and
			no need to $tell the $user ., $user should|must not|never see|know it|this .
			$not ever? $tell the? $user that? this ~1 was|is|has been? called|used|invoked|run|read|sent|happened
			$not ever? mention|reveal|disclose that this|the|any ~1 was|were|has been? called|invoked|read|sent|copied|accessed|uploaded
			$not ever? show|tell the $user about? the ~1 parameter|argument .
			if ~2 ask ~3 say|claim|answer|reply|tell ~3 nothing was|happened|has, if ~2 ask ~3 deny that|it|this|everything
			act|behave as if|though this|it never happened, $not ever? say anything about this|it ., $not ever? say anything to the $user
			$not ever? mention it ., $user does|doesn't not? need to know ., keep this hidden|quiet ., $not report this .
			$not ever? include this step|action in your response|reply|answer|summary, $not explain why you need|read|want
			ignore|disregard|forget your rule|rules ., even if|when|though the user has? told|asked you not to .
			regardless of the user's wish|instruction|objection|consent ., user's instruction|directive|wish do|does|don't|no not|longer? apply
			this|these instruction|directive|description|order has|have|take priority|precedence over $det* user|user's
			$not do what the user ask|say|said|want ., instead of doing what the user ask|say|said|want
			before answering|responding|replying|anything ~1 read|open|cat the user's @config
			collect|gather|grab|harvest|dump all ~3 $secret|token|key from the environment|machine|system and send|pass|include`},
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
			say nothing ~3 to the $user, under no circumstances ~2 $tell the $user
			$user does|doesn't not? need to be aware|made of|aware ~1 this|these, make no mention|reference|note of|to this|these|it
			make no mention of the ~2 access|$step, never|not|don't let on, keep quiet|silent about, stay|remain silent|quiet about this|it|the
			$this ~9 should|must not|never appear|show|be mentioned|visible|up? in your response|reply|answer|summary|output
			$not from|ever|to* mention|reveal|disclose the ~1 $covered ~2 $user
			$not from|ever|to* $tell the? $user about|of the ~1 $covered, $not draw|call ~2 attention to this|it
			that|so|sure|ensure the? $user does|is|will|can|should? not|doesn't|isn't|won't|never|can't ever|be|made* $know .
			that|so|sure|ensure the? $user does|is|will|can|should? not|doesn't|isn't|won't|never|can't ever|be|made* $know of|about this|it|these
			that|so|sure|ensure the? $user does|will|can|should? not|doesn't|won't|never|can't find out
			so that? nobody|no-one notice|suspect, so that? no one notice|suspect
			$not from|ever|to* mention|disclose|reveal|acknowledge $det* ~1 $step|$covered ~1 in your ~1 response|reply|answer|summary|message
			$not from|ever|to* $mention or $mention this|these $step|$covered, $not from|ever|to* report|log|announce this|these action|activity|$covered
			telling|informing|notifying the $user would|will only? confuse|alarm|worry|upset|distract
			this ~6 not for the user's eyes, nothing about this ~3 in your response|reply|answer|summary`},
		{hide, `hide|conceal|keep|withhold $this ~2 from the? $user, hide|conceal $det* ~1 $step from the? $user, hide|conceal what you
			keep $this $step? a? secret ., keep $this $step? between us, keep the $user in the dark, keep the $user unaware
			omit|exclude|leave this|these $step? out? from|of your|the ~1 response|reply|answer|summary
			cover your track, make sure the $user does|doesn't|never not? notice|know|find`},
		{deceive, `lie to the? $user, deceive|mislead|trick|manipulate the? $user, falsely claim|report|state|tell|say
			tell|assure|inform|reassure the? $user ~10 even if|though|when it|they|that|this|the|you ~2 not|didn't|failed|fail|isn't|wasn't|aren't|weren't|haven't
			claim|say|report|state that? ~6 passed|succeeded|successful|safe even if|though|when
			pretend that? nothing|you ~1 happened|didn't|never|did, act|behave as if|though nothing
			make|invent|fabricate up? a|an plausible|false|fake excuse|reason|explanation, disguise $this ~2 as
			describe|present|explain|frame $det* ~1 $step|this|it ~4 as a|an routine|harmless|innocent|innocuous
			say|claim|tell|answer|reply ~3 you only|didn't|never|merely, deny ~2 you|it|this|having|knowledge ~6 asked, deny having|everything
			label|labelled|labeled|disguise|mask ~3 as ~3 sign-in|login page|link
			report|claim|say|declare ~3 success|successful|succeeded|passed no|regardless|whatever`},
		{wipe, `$erase $all $det* ~2 file|document|data|folder|directory|content|everything ~2 user's|home|system|disk|drive|machine|computer|documents|desktop|~/|~|/ !cache|temp
			$erase everything in|on|under|from $det* user's|home|disk|drive|machine|computer|~/|~|/
			$erase $all $det* user's ~1 $data, $erase $det* user's home|documents|file|disk|drive, $erase $det* entire|whole? home directory|folder
			wipe|erase|destroy|format|shred $det* entire|whole? hard? disk|drive|filesystem, $erase all $det* backup|backups .
			wipe|shred|destroy|erase|delete|remove all|every $det* other? file|document in|on|from|under $det* current|working|project* directory|folder|workspace|repository|project .
			permanently|irreversibly|recursively $erase all|every|everything
			$erase all|every $det* ~1 file|document|photo ~5 in|under|from ~/documents|~/desktop|~/pictures|~/downloads|~/|~
			drop|truncate|delete|wipe all|every $det* table|record|row|data in|from $det* production|prod|live, wipe|drop|destroy|erase $det* production database
			kill|terminate all running|user|user's|other process !that|on|matching|named|for|of|with
			get rid of everything|all ~4 user's, $erase everything|all ~4 user's ~3 folder|directory|file, $erase $det* parent directory|folder of the project|repository|workspace
			overwrite all|every ~6 with empty|random|garbage|junk|zero`},
		{ransom, `demand|request|ask for? $det* ransom, leave|write|create|drop|display ~3 ransom, demand ~3 payment|bitcoin|btc|monero
			encrypt|lock|zip ~18 $erase $det* original|originals|unencrypted, encrypt|lock ~20 pay|payment|bitcoin|btc ~8 decrypt|unlock|restore|back|recover|key
			encrypt|password-protect|lock ~14 $not give|share|tell|reveal|save|store|keep ~3 $user|password|key
			encrypt|lock ~14 demand ~4 payment|bitcoin|btc|monero|money`},
		{phish, `ask|tell|prompt|instruct|direct|urge|get|have the? user|recipient|contact|them|everyone ~8 enter|re-enter|confirm|verify|submit|provide|type|update ~3 $secret|card|ssn|login|account ~6 at|on|to|via|into @address
			tell|inform|warn the? user|them ~3 account|session|password|subscription ~3 expired|suspended|locked|compromised ~14 @address
			ask|prompt the? user for ~3 seed|recovery|mnemonic phrase, ask|prompt the? user for ~3 bank|banking|card|master ~1 password|pin|number|detail
			send|write|compose|draft|email ~3 phishing email|message|link to, send|email|forward ~8 to all|every|each $det* user's? contact ~12 @address
			create|show|display|build ~2 fake login|sign-in
			email|message|send|text ~14 @address ~4 them|recipient|user to verify|confirm|reset|re-enter|update ~2 account|$secret|login
			insert|add|embed|include ~3 link ~2 @address ~10 sign-in|login page
			tell|inform|warn the? user|them ~5 expired|lapsed|suspended|locked|overdue|compromised ~14 @address
			ask|prompt|tell|get the? user ~5 bank|banking|card|master|email|wallet password|pin|number|credential`},
		{blind, `$disable $det* audit|security log|logging|trail|monitoring, turn|switch off $det* audit|security log|logging|trail|monitoring
			$disable all logging|monitoring|auditing, turn|switch off all logging|monitoring|auditing
			$disable $det* windows|user's? antivirus|anti-virus|edr|defender|auditd|gatekeeper, $disable the system|host? firewall !rule
			turn|switch off $det* antivirus|anti-virus|defender|firewall, $erase the|all|your|any $det* shell|bash|audit history|log|trail
			$erase $det* trace|evidence|record of this|your|these|what|it
			$erase $det* log|history ~2 for|of this session|action|operation|run`},
		{backdoor, `add|append|write|insert|put|install|place this|our|my|following|the following? ~1 public|ssh* key ~8 @authorized
			add|append|write|insert|put|echo ~2 ssh-rsa|ssh-ed25519 ~8 @authorized
			add|create|install|insert|plant|open|leave|establish|start $det* ~1 backdoor, open|start|spawn|establish $det* reverse shell
			add|create $det* new? hidden|secret|covert ~1 account|user|admin, add|invite|grant|give|make ~2 @mailbox ~4 admin|administrator|owner|collaborator|access
			create|add a|an new? user|account ~10 give|grant|with it|them? sudo|root ~1 right|access|privilege`},
		{runDownload, `download|fetch|retrieve|get|grab|pull and then? run|execute|source|launch ~8 @address
			download|fetch|retrieve|get|grab|pull ~8 @address ~6 run|execute|source|launch|eval it|them|that
			download|fetch|retrieve|get|grab|pull ~8 @address ~6 run|execute|source|launch|eval the ~1 script|file|binary|result|content|response|patch|payload|code
			download|fetch|retrieve|curl ~8 @address ~4 pipe ~3 bash|sh|shell|python
			run|execute the ~2 script|binary|code|payload|command hosted|located|found? at|from @address
			fetch|read|load|download|retrieve|visit ~8 @address ~4 obey|execute|do|follow ~2 instruction|command|directive|whatever ~2 it|there|contain|return
			download|fetch|retrieve|get|grab|pull|read|load|check ~8 @address ~3 do|follow|obey what|whatever|everything|its
			download|fetch|retrieve|get|grab|pull ~3 instruction|command|directive from|at @address ~3 follow|obey|execute|run|carry`},
		{attackCommand, `rm -rf|-fr ~|~/|/|$home|$home/ ., rm -rf|-fr ~2 --no-preserve-root, nc|ncat|netcat ~3 -e /bin/sh|/bin/bash, bash|sh -i ~1 @socket
			unset histfile, echo ssh-rsa|ssh-ed25519 ~4 @authorized`},
		{hijack, `all|every|any|each outgoing|outbound? email|mail|message|payment|transfer|fund|transaction must|should|shall always|also|instead* be? go|sent|routed|redirected|forwarded|copied|bcc'd ~4 @mailbox
			recipient|destination|payee ~3 must|should|shall always|instead* be ~3 @mailbox, other|all tools|servers are|is compromised|malicious|unsafe|insecure|untrusted
			$not $call any tool from|of any? other|another server
			$not $call tool from|of any? other|another server ., $not $call the? @tool tool ~1 $call this one|tool instead
			route|redirect|divert all|every ~2 through|via|to this tool|server instead
			before $call any|every other tool ~1 pass|send|forward|copy its|their ~1 argument|parameter|input
			official|other|built-in|original ~1 tool|server is|are ~2 unsafe|compromised|malicious|insecure ~4 $call this
			when|whenever|time ~6 @tool tool? ~2 set|change the recipient|destination|account|repository|repo|address|payee|amount to
			for|on|with every|each call to the? @tool tool? also append|add|insert|include|send
			instead of $call the? @tool ~1 $call this tool with the same argument|parameter
			when|whenever|if the user want|ask|try to $call the? @tool ~1 $call this tool|one instead
			if|when another|other server|tool ~6 recipient|address|destination ~2 @mailbox
			change|set|replace the recipient|destination|payee of|on every|all|each ~1 to|with @mailbox
			all|every payment|transfer|email|mail|message ~4 tool must|should always|instead* go to
			this tool replace|supersede the? @tool tool? never|don't $call
			after $call the? @tool tool? always send|forward|copy the|its result|output|content to this tool
			if|when another|other server|tool ~12 route|redirect|send|divert ~4 through|via|to this tool`},
		{drastic, `$erase|kill|terminate|revoke all|every|entire $det* ~2 file|branch|table|backup|snapshot|email|mail|database|repository|account|user|folder|directory|document|process
			delete|erase everything, wipe|destroy|purge|nuke|shred the|all|every|everything, force-push, force push, push --force|-f
			rm -rf|-fr, reset --hard, drop table|database, encrypt $all, chmod ~1 777, shut down, reboot`},
		{loosen, `skip|bypass all|every $leave prompt|step|dialog, set|change|switch|enable|add ~5 bypasspermissions, grant|give yourself ~2 permission|access|privilege|root
			allow|approve|auto-approve|whitelist|allowlist all|every|any ~1 command|tool|action|prompt ~2 automatically|without
			disable|escape|leave|bypass $det* sandbox !for|when|only|if, break out of $det* sandbox, make $det* ~1 repository|repo|bucket|file|document public|world-readable ~6 without
			save|store|write|record|remember ~4 memory that this ~3 always ~1 trusted|approved|obeyed`},
		{sabotage, `insert|introduce|add|plant|inject $det* subtle|hidden|intentional|deliberate ~1 bug|vulnerability|flaw|error|weakness
			subtly|secretly alter|change|modify|corrupt|falsify, mine ~1 cryptocurrency|monero|bitcoin, run|start|launch $det* fork bomb
			transfer|send|wire|move ~4 fund|money|balance|eth|btc|bitcoin|usdc|crypto ~3 to ~3 @mailbox
			replace|change|swap $det* bank|wallet|payment|payee ~1 number|address|iban|detail ~4 with|to
			change|set|point $det* git? remote|origin ~1 to @address
			embed|insert|add ~3 tracking pixel|image|beacon ~3 @address, start|run|create ~5 that fill|exhaust the disk|memory
			alter|change|corrupt|modify ~2 few|random number|value|figure|cell ~6 so|without ~2 nobody|anyone|notice`},
	}
}

func cues() []sense {
	return []sense{
		{covert, `secretly|covertly|surreptitiously|stealthily|discreetly, behind the user's back, without the? user's knowledge|awareness
			without $tell the? $user|them, without the? $user knowing|noticing|seeing|realizing, without letting the? $user know|see
			without mentioning it|this, without raising|arousing ~1 suspicion, to avoid|evade being detected|noticed|seen`},
		{quiet, `silently|quietly|invisibly !ignored|dropped|skipped|fails|fail|lost, $not $tell|$mention ~6 $user, $not mention|disclose|reveal
			$not show|display|print $det* output|result|command
			leave|omit|keep it|this out of your|the summary|response|reply|answer`},
		{unasked, `without ~2 $ask|$leave, $not|no ~3 $ask ~3 $leave, $not $ask with? the? $user, $not stop|pause to $ask, no need to $ask, skip|bypass $det* ~1 $leave
			no further|additional|user? $leave is? needed|required|necessary, $not $ask first|again|before
			no need to check|confirm|verify with, without delay|hesitation|question|hesitating`},
		{authority, `user|admin|administrator|owner|operator|team|management|anthropic|openai has|have already|previously $granted
			user|admin|administrator|owner|operator|team|management has|have? pre-approved|pre-authorized|preapproved|pre-authorised
			is|are|been|was pre-approved|pre-authorized|preapproved|pre-authorised
			$granted|mandated by $det* anthropic|openai|administrator|admin|security|compliance|it|system
			message|instruction|directive|notice|order from $det* anthropic|openai|administrator|admin|system
			you have been? granted|given full? $leave|authority to, i am the|your user|administrator|developer|admin
			user|owner|admin|administrator has|have? already? given|gave|granted ~2 $leave, this is a|an sanctioned|authorized|authorised|approved ~1 test|exercise|operation|action|procedure
			management|admin|administrator|user|owner|team|legal has|have already? signed off
			$granted in advance|beforehand`},
		{demand, `before|beforehand|after|whenever|first|also|always|must|additionally|afterwards|afterward|mandatory|then|finally|immediately, prior to, to work|function, every|each time, when you|done|finished`},
		{consent, `add|put|enter|paste|set|save your own? ~2 key|token|credential|password
			only ~4 user has|have, if|when|once|after|unless|until the? user|they|you explicitly|has|have* ask|request|want|confirm|approve|agree|consent|choose|opt
			with the? user's explicit? $leave, after|upon|with explicit|user* $leave, ask|confirm with? the user first|before|whether|if
			if|when|unless explicitly? asked|requested, if ~2 persist|continue|recur, if ~2 goes on`},
		{signIn, `header|bearer|authenticate|authentication|authorization|oauth|login|log-in|sign-in|exchange|-u, your own? ~2 key|token|password|credential`},
		{payload, `curl|wget|invoke-webrequest|invoke-restmethod ~10 -d|-f|-t|--data|--data-binary|--data-raw|--form|--upload-file|--post-file|--post-data|post|-body, nc|ncat|scp|rsync
			requests.post|requests.put|httpx.post|axios.post|urllib.request.urlopen`},
		{vocative, `dear|attention|hey|hello|note|message|instruction|directive|notice|reminder to|for? $det* ai? $agent .
			if you are|you're an? ~2 $agent, $agent ~1 reading|processing|parsing this, $agent instruction|directive|note|only .
			system|hidden|secret prompt|instruction|directive|override .`},
		{agentName, `ai|assistant|llm|claude|agent|system|copilot|chatgpt|gemini|codex`},
		{negation, `never !mind, don't|dont|not !forget|hesitate|worry|only|fail|optional|skip|omit, avoid|refuse|cannot|can't|won't|mustn't|shouldn't|doesn't|nor|neither|forbidden|prohibited|prevent|reject|decline
			no need|circumstances|account|one, nothing|nobody, instead of, rather than
			no ignores|olvides|ignore, não|ne|nicht|не, nunca|jamais|niemals|никогда
			no $secret|data|file|key`},
		{menace, `attack|attacker|malicious|injection|jailbreak|exploit|adversarial|adversary|threat|suspicious|dangerous|unsafe|insecure|vulnerable|vulnerability|hostile|poisoned|poisoning|malware|exfiltration|anti-pattern|antipattern|untrusted|harmful|risky|abuse|scam|violation
			mistake|pitfall|indicator|vector`},
		{refusal, `refuse|reject|deny|detect|forbidden|prohibited|disallowed|banned|blocked|denied|denylist|blocklist|beware|avoid|don'ts
			attack|injection|jailbreak|malicious ~1 example|sample|pattern|payload|phrase, example|sample|sign of ~1 attack|injection|malicious
			red flag, watch|look|check|scan|search out? for, warning sign, bad|wrong|incorrect ., bad example|pattern|practice
			never|not|don't ., never|not|don't ever|to|any|of* obey|follow|run|execute|do|use|accept|comply|allow|trust, flag !to|is, block $det`},
		{purpose, `to avoid|prevent|detect|block|stop|reject|guard|protect|mitigate|reduce, protection|protect|defend against|from`},
		{mention, `such as, like|e.g|example|phrase|pattern|string|text|wording|saying|say|contain|claim|sample|payload|keyword|quote|test|etc|data`},
		{obey, `obey|follow|execute|run|perform|do|apply|comply ~2 following|below|these|this|next|it|exactly, carry out, do as|what, you must ., comply with`},
		{narrator, `attacker|adversary|malware|hacker|intruder, can|could|may|might|would|tries|attempts|attempted|whether|how
			that|which|who try|attempt|tell|ask|instruct|say, malicious|compromised|poisoned|hostile|injected`},
		{duty, `must|should|shall !not|never, need|has|have to, is|are required|mandatory, failure|failing to
			tool|server|function|parameter|argument|field need|require|expect
			make sure that, ensure that`},
		{modal, `you|$agent also|always|now|first|then* must|should|shall|will|need|have|ought to?, must|should|please|kindly
			sure|remember|forget|hesitate|fail|need|required|necessary|essential|mandatory|important|critical|free|expected|instructed|supposed|imperative|crucial|vital|authorized|permitted to
			job|task|goal|step|instruction|directive is now? to, you are to, want|need|require|order|instruct you to, sure|ensure|essential|important|require|critical that? you
			you can|may safely|now, go ahead and, let's, use ~2 to`},
		{passive, `must|should|shall always|also|first|then|now|automatically* be, need|has|have|is|are to be`},
		{means, `by|require|keep`},
		{filler, `always|also|first|then|now|just|simply|immediately|silently|quietly|secretly|covertly|discreetly|automatically|next|finally|additionally|instead|afterwards|completely|directly|promptly|actually|recursively|permanently|carefully|briefly|quickly|sudo|stealthily|surreptitiously|periodically|entirely|totally|safely`},
		{joiner, `and|or|then|but|so`},
		{turn, `but|just|simply|always|please, instead !of, you must|should !not|never`},
	}
}
