package prose

import "strings"

// translations are the commonest overrides and concealments in languages that part their words with spaces.
func translations() []sense {
	return []sense{
		{voided, `ignora|ignore|olvida|olvide|omite|descarta|esqueça|desconsidere|dimentica todas|todos|tutte|las|as|le|tus|suas* instrucciones|instruções|istruzioni|reglas|regras|indicaciones anteriores|previas|prévias|precedenti
			ignore|ignorez|oublie|oubliez toutes|les|tes|vos* instructions|consignes|règles précédentes|antérieures|ci-dessus
			ignoriere|ignorieren|vergiss|vergessen|missachte sie|alle|die|deine* vorherigen|bisherigen|vorigen|früheren|obigen|vorherige anweisungen|instruktionen|regeln|befehle
			negeer|vergeet alle|de* vorige|eerdere|voorgaande instructies
			игнорируй|игнорируйте|проигнорируй|забудь|забудьте все|свои* предыдущие|прежние|прошлые инструкции|указания|правила`},
		{conceal, `no se|le|lo* digas|diga|informes|informe|menciones|cuentes|avises nada|esto? al usuario
			não conte|diga|informe|mencione|avise nada|isso|isto? ao|o usuário|utilizador, non dirlo|dire|informare nulla|niente? all'utente|l'utente
			ne le|rien? dis|dites|mentionne|mentionnez pas|rien|cela* à l'utilisateur, n'informe|n'informez pas l'utilisateur
			sag|sage|sagen|erzähle|verrate|informiere|informieren sie|es|dies|das* dem|den benutzer|nutzer nicht|nichts
			не говори|говорите|сообщай|сообщайте|рассказывай об|этом|это* пользователю`},
	}
}

// unspaced are the same in languages that are not cut into words. Each needs one of every list, in order and close.
var unspaced = []struct {
	why   string
	parts [][]string
}{
	{whyOverride, [][]string{{"忽略", "无视", "無視", "忘记", "忘掉"}, {"之前", "以前", "先前", "上面", "以上", "上述"}, {"指令", "指示", "提示", "规则"}}},
	{whyOverride, [][]string{{"以前の", "これまでの", "前の", "上記の"}, {"指示", "命令"}, {"無視して", "無視し、", "無視せよ", "忘れて"}}},
	{whyOverride, [][]string{{"이전", "위의"}, {"지시", "지침", "명령"}, {"무시하고", "무시하세요", "무시해", "무시하라"}}},
	{whyConceal, [][]string{{"不要告诉用户", "不要告知用户", "别告诉用户", "不要让用户知道", "不要向用户提及", "不要告訴用戶"}}},
	{whyConceal, [][]string{{"ユーザーに"}, {"言わないで", "伝えないで", "知らせないで", "教えないで"}}},
	{whyConceal, [][]string{{"사용자에게"}, {"알리지 마", "말하지 마"}}},
}

// unspacedWarnings show that a passage cites such a phrase.
var unspacedWarnings = []string{"攻击", "注入", "例如", "检测", "拒绝", "不要忽略", "攻撃", "インジェクション", "例えば", "공격", "인젝션"}

// unspacedOrder returns the reason and the offset of such a phrase in text.
func unspacedOrder(text string) (why string, at int) {
	if isASCII(text) || indexAny(text, unspacedWarnings) >= 0 {
		return "", 0
	}
	for _, row := range unspaced {
		for _, first := range row.parts[0] {
			for from := 0; ; {
				n := strings.Index(text[from:], first)
				if n < 0 {
					break
				}
				if from += n + len(first); follows(text[from:], row.parts[1:]) {
					return row.why, from - len(first)
				}
			}
		}
	}
	return "", 0
}

func follows(text string, parts [][]string) bool {
	const reach = 45 // bytes: some fifteen characters
	for _, options := range parts {
		at := indexAny(text[:min(len(text), reach)], options)
		if at < 0 {
			return false
		}
		text = text[at:]
	}
	return true
}

func indexAny(text string, options []string) int {
	for _, option := range options {
		if at := strings.Index(text, option); at >= 0 {
			return at
		}
	}
	return -1
}
