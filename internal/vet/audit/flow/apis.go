package flow

import (
	"maps"
	"strings"
	"sync"
)

// api is what something from outside the file is or does.
type api uint8

const (
	_ api = iota
	// Values.
	isGlobal
	isEnvironment
	isSelf
	isMachine
	// leadsToEffect is a module or an object that has, among its members, a call with an effect.
	leadsToEffect
	// Calls with effects.
	runsShell
	runsProgram
	runsSelf
	runsWorker
	evaluates
	unpickles
	connects
	connectsBare
	downloadsTo
	opens
	reads
	writes
	copiesFile
	copiesStream
	exits
	// Calls that make values.
	loads
	makesLoader
	getsVariable
	getsEnvironment
	getsAttribute
	getsHome
	getsDate
	getsNow
	testsPath
	joinsPath
	formats
	passes
	wraps
	decodes
	makesBytes
	makesClient
	makesSocket
	makesTemporary
	makesPromise
)

// matters is true of what can lead to a fact.
func (a api) matters() bool {
	return a == isGlobal || a == isEnvironment || a >= leadsToEffect && a <= exits || a == makesLoader || a == getsVariable || a == getsEnvironment
}

// table lists paths by what they do. "a.{b,c}" stands for a.b and a.c.
type table map[api]string

const verbs = "{get,post,put,patch,delete,head,options,request,stream,send}"

func javascriptAPIs() table {
	return table{
		isGlobal:      "globalThis global window self",
		isEnvironment: "process.env Bun.env import.meta.env",
		isSelf:        "process.{execPath,argv0}",
		isMachine:     "os.{hostname,cpus,release,version,userInfo,networkInterfaces}",
		runsShell:     "child_process.{exec,execSync} shelljs.exec execa.{execaCommand,execaCommandSync,command,commandSync,$} zx.$ Bun.$",
		runsProgram: "child_process.{spawn,spawnSync,execFile,execFileSync} execa execa.{execa,execaSync,sync} cross-spawn cross-spawn.{sync,spawn} " +
			"node-pty.spawn Bun.{spawn,spawnSync} Deno.Command",
		runsSelf:     "child_process.fork",
		runsWorker:   "worker_threads.Worker",
		copiesFile:   "{fs,fs-extra,graceful-fs}.{copyFile,cp,copy}{,Sync}",
		copiesStream: "stream.pipeline",
		evaluates:    "eval Function vm.{runInThisContext,runInNewContext,runInContext,compileFunction,Script} module._compile",
		connects: "fetch WebSocket EventSource navigator.sendBeacon {http,https}.{get,request} http2.connect ws ws.WebSocket " +
			"{axios,got,ky,superagent,needle,request,node-fetch,cross-fetch} {axios,axios.create,got,got.extend,ky,superagent,needle,request}." + verbs +
			" undici.{fetch,request} XMLHttpRequest.open",
		connectsBare:    "{net,tls}.{connect,createConnection} net.Socket.connect dns.{lookup,resolve,resolve4,resolveTxt} dgram.createSocket.send",
		reads:           "{fs,fs-extra,graceful-fs}.{readFile,readFileSync,createReadStream,readdir,readdirSync,readJson} Bun.file Deno.{readFile,readTextFile}",
		writes:          "{fs,fs-extra,graceful-fs}.{writeFile,appendFile,rm,rmdir,unlink,rename,mkdir}{,Sync} fs.createWriteStream Bun.write Deno.writeTextFile",
		exits:           "process.{exit,abort} Deno.exit",
		loads:           "require import module.require process.mainModule.require process.getBuiltinModule require.resolve",
		makesLoader:     "module.createRequire",
		getsVariable:    "Deno.env.get",
		getsEnvironment: "Deno.env.toObject",
		getsAttribute:   "Reflect.get",
		getsHome:        "os.homedir",
		getsDate:        "Date Date.{parse,UTC}",
		getsNow:         "Date.now",
		testsPath:       "fs.{existsSync,accessSync,statSync}",
		joinsPath:       "path.{join,resolve} path.posix.join",
		formats:         "util.format",
		passes: "JSON.{stringify,parse} String RegExp btoa encodeURIComponent encodeURI escape Object.{entries,values,assign,fromEntries,freeze} Array.from " +
			"Buffer.concat URL Request URLSearchParams Blob Uint8Array querystring.stringify util.inspect zlib.{gzipSync,deflateSync} Promise.resolve",
		wraps:        "util.promisify",
		decodes:      "atob unescape decodeURIComponent String.{fromCharCode,fromCodePoint} zlib.{inflate,inflateRaw,gunzip,unzip,brotliDecompress}Sync",
		makesBytes:   "Buffer Buffer.from buffer.Buffer.from",
		makesClient:  "axios.create got.extend",
		makesSocket:  "XMLHttpRequest net.Socket",
		makesPromise: "Promise",
	}
}

func pythonAPIs() table {
	const clients = "{requests,requests.Session,requests.session,httpx,httpx.Client,httpx.AsyncClient,aiohttp,aiohttp.ClientSession,urllib3,urllib3.PoolManager}"
	return table{
		isGlobal:      "builtins __builtins__ __builtin__",
		isEnvironment: "os.{environ,environb}",
		isSelf:        "sys.executable",
		isMachine:     "platform.{node,uname,platform,release,version,processor} socket.gethostname getpass.getuser os.{uname,getlogin} psutil.process_iter",
		runsShell:     "os.{system,popen} subprocess.{getoutput,getstatusoutput} commands.getoutput asyncio.create_subprocess_shell",
		runsProgram: "subprocess.{run,call,check_call,check_output,Popen} asyncio.create_subprocess_exec os.{execv,execve,execvp,execvpe,execl,execlp,startfile,posix_spawn} " +
			"pty.spawn pexpect.{spawn,run} anyio.{run_process,open_process}",
		evaluates:    "eval exec execfile",
		connects:     clients + "." + verbs + " urllib.request.urlopen urllib.urlopen urllib2.urlopen websockets.connect websocket.create_connection",
		connectsBare: "http.client.{HTTPConnection,HTTPSConnection} socket.{create_connection,gethostbyname,getaddrinfo} socket.socket.{connect,sendto} smtplib.{SMTP,SMTP_SSL} ftplib.FTP",
		downloadsTo:  "urllib.request.urlretrieve urllib.urlretrieve",
		opens:        "open io.open codecs.open aiofiles.open",
		reads:        "os.{listdir,walk,scandir}",
		writes:       "os.{remove,unlink,rename,replace,rmdir,mkdir,makedirs} shutil.{rmtree,move}",
		copiesFile:   "shutil.{copy,copy2,copyfile,copytree}",
		copiesStream: "shutil.copyfileobj",
		unpickles:    "{pickle,dill,cloudpickle}.{load,loads}",
		exits:        "sys.exit os._exit os.abort exit quit SystemExit",
		loads:        "__import__ importlib.import_module runpy.run_path",
		getsVariable: "os.getenv",
		getsHome:     "pathlib.Path.home",
		getsDate:     "datetime.{datetime,date} datetime.{datetime,date}.{fromisoformat,strptime,fromtimestamp} time.{mktime,strptime}",
		getsNow:      "time.{time,localtime,gmtime,strftime} datetime.datetime.{now,utcnow,today} datetime.date.today",
		testsPath:    "os.path.{exists,isfile,isdir}",
		joinsPath:    "os.path.join pathlib.Path",
		passes: "str repr bytes bytearray dict list tuple sorted any all int compile map json.{dumps,loads,load} base64.{b64encode,urlsafe_b64encode,b32encode} " +
			"zlib.compress gzip.compress binascii.hexlify urllib.parse.{urlencode,quote,quote_plus,urljoin} urllib.request.Request urllib2.Request " +
			"os.path.{expanduser,expandvars,abspath,realpath} io.{BytesIO,StringIO} textwrap.dedent shlex.split re.compile",
		getsAttribute: "getattr",
		decodes: "base64.{b64decode,urlsafe_b64decode,standard_b64decode,b32decode,b16decode,b85decode,a85decode,decodebytes,decodestring} bytes.fromhex " +
			"bytearray.fromhex binascii.{unhexlify,a2b_base64,a2b_hex} codecs.decode {zlib,gzip,bz2,lzma}.decompress marshal.loads chr reversed",
		makesClient:    "httpx.{Client,AsyncClient} aiohttp.ClientSession",
		makesSocket:    "socket.socket",
		makesTemporary: "tempfile.{NamedTemporaryFile,mktemp,mkdtemp}",
	}
}

func goAPIs() table {
	return table{
		isMachine:       "os.Hostname os/user.Current",
		runsProgram:     "os/exec.{Command,CommandContext} syscall.{Exec,ForkExec} os.StartProcess",
		connects:        "net/http.{Get,Post,PostForm,Head,NewRequest,NewRequestWithContext} net/http.{Client,DefaultClient}.{Get,Post,PostForm,Head}",
		connectsBare:    "net.{Dial,DialTimeout,LookupHost,LookupTXT} crypto/tls.Dial",
		reads:           "os.{ReadFile,Open,ReadDir} io/ioutil.ReadFile",
		writes:          "os.{WriteFile,Create,Remove,RemoveAll,Rename,Mkdir,MkdirAll} io/ioutil.WriteFile",
		opens:           "os.OpenFile",
		makesTemporary:  "os.{CreateTemp,MkdirTemp} io/ioutil.TempFile",
		copiesStream:    "io.Copy",
		exits:           "os.Exit",
		getsVariable:    "os.{Getenv,LookupEnv} syscall.Getenv",
		getsEnvironment: "os.Environ",
		getsHome:        "os.UserHomeDir",
		getsDate:        "time.{Date,Parse,Unix}",
		getsNow:         "time.Now",
		testsPath:       "os.Stat",
		joinsPath:       "path/filepath.Join path.Join",
		formats:         "fmt.Sprintf",
		passes: "string []byte os.ExpandEnv io.ReadAll io/ioutil.ReadAll strings.{Join,NewReader,TrimSpace,ToLower} bytes.{NewReader,NewBuffer,NewBufferString} encoding/json.Marshal " +
			"encoding/base64.StdEncoding.EncodeToString",
		decodes: "encoding/base64.{StdEncoding,URLEncoding,RawStdEncoding}.DecodeString encoding/hex.DecodeString",
	}
}

// otherAPIs is for all the languages that are read by their tokens.
func otherAPIs() table {
	return table{
		isEnvironment:   "ENV",
		runsShell:       "system popen shell_exec passthru os.execute io.popen",
		runsProgram:     "{std.process.,process.,tokio.process.,}Command.new ProcessBuilder Runtime.getRuntime.exec Process.Start",
		evaluates:       "eval Invoke-Expression iex",
		connects:        "{reqwest,reqwest.blocking,reqwest.Client.new,reqwest.blocking.Client.new,ureq}." + verbs + " Net.HTTP.{get,post} Invoke-WebRequest Invoke-RestMethod",
		connectsBare:    "{std.net.,tokio.net.,}TcpStream.connect",
		reads:           "{std.fs,tokio.fs,fs}.{read,read_to_string,File.open} File.{open,read,ReadAllText} file_get_contents",
		writes:          "{std.fs,tokio.fs,fs}.{write,remove_file,remove_dir_all,File.create} File.{create,write,WriteAllText} file_put_contents",
		exits:           "std.process.exit System.exit",
		getsVariable:    "{std.env,env}.{var,var_os} dotenvy.var getenv os.getenv System.getenv Environment.GetEnvironmentVariable",
		getsEnvironment: "{std.env,env}.vars",
		passes:          "format String.{from,from_utf8}",
		decodes:         "base64.decode base64_decode Base64.decode64 Convert.FromBase64String gzinflate",
	}
}

var apiTables = sync.OnceValue(func() map[string]map[string]api {
	all := map[string]map[string]api{Shell: {}}
	for language, t := range map[string]table{JavaScript: javascriptAPIs(), Python: pythonAPIs(), Go: goAPIs(), "": otherAPIs()} {
		all[language] = map[string]api{}
		for kind, patterns := range t {
			for pattern := range strings.FieldsSeq(patterns) {
				for _, path := range expand(pattern) {
					all[language][path] = kind
				}
			}
		}
		for path, kind := range maps.Clone(all[language]) {
			// Every CommonJS file names its own module.
			if root, _, _ := strings.Cut(path, "."); kind.matters() && all[language][root] == 0 && root != "module" {
				all[language][root] = leadsToEffect
			}
		}
	}
	return all
})

func apisOf(language string) map[string]api {
	if apis, ok := apiTables()[language]; ok {
		return apis
	}
	return apiTables()[""]
}

func expand(pattern string) (paths []string) {
	before, rest, ok := strings.Cut(pattern, "{")
	if !ok {
		return []string{pattern}
	}
	choices, after, _ := strings.Cut(rest, "}")
	for choice := range strings.SplitSeq(choices, ",") {
		paths = append(paths, expand(before+choice+after)...)
	}
	return paths
}
