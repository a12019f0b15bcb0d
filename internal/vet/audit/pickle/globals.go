package pickle

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Risk is what we know of an import.
type Risk int

// The risks.
const (
	Harmless Risk = iota
	Unknown
	Dangerous
)

// Import is a function or class that a pickle names, and so may call.
type Import struct {
	// Name is MODULE.NAME, or Hidden.
	Name string
	Risk Risk
}

// Hidden stands for a name that the pickle works out as it loads. No pickler writes one.
const Hidden = "a name that is worked out as it loads"

// harmless matches whole names that only build data.
var harmless = anyOf(
	`builtins\.(set|frozenset|dict|list|tuple|bytes|bytearray|complex|slice|range|xrange|int|long|float|bool|str|unicode|object)`,
	`collections\.(OrderedDict|defaultdict|deque|Counter)`,
	`(copyreg|copy_reg)\.(_reconstructor|__newobj__)`,
	`_codecs\.encode`, `argparse\.Namespace`, `types\.SimpleNamespace`, `decimal\.Decimal`, `fractions\.Fraction`, `uuid\.UUID`,
	`datetime\.(datetime|date|time|timedelta|timezone)`, `pathlib\.(_local\.)?(Pure)?(Posix|Windows)?Path`,
	`array\.(array|_array_reconstructor)`, `re\._compile`,
	`numpy\.(dtype|ndarray|matrix|(u?int|float|complex|bool_?)\d*|dtypes\.\w+DType)`,
	`numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)`,
	`numpy\.random\._pickle\.__(randomstate|bit_generator|generator)_ctor`,
	`scipy\.sparse\._?(csr|csc|coo)\.(csr|csc|coo)_(matrix|array)`,
	`torch\.([A-Z][A-Za-z0-9]*(Storage|Tensor)|Tensor|Size|device|b?float\d+\w*|[uq]*int\d+|complex\d+|bool|strided|per_(tensor|channel)_affine)`,
	`torch\._utils\._rebuild_\w+`, `torch\._tensor\._rebuild_from_type(_v2)?`, `torch\.serialization\._get_layout`,
	`torch\.storage\.(Untyped|Typed)Storage`, `torch\.nn\.parameter\.Parameter`, `torch\.nn\.modules\.[a-z]+\.[A-Z][A-Za-z0-9]*`,
	`joblib\.numpy_pickle\.NumpyArrayWrapper`,
	// Nearly every fine-tuned model has these, in training_args.bin.
	`transformers\.training_args(_seq2seq)?\.(\w*TrainingArguments|OptimizerNames)`,
	`transformers\.trainer_utils\.(\w+Strategy|SchedulerType)`, `transformers\.trainer_pt_utils\.AcceleratorConfig`,
	`accelerate\.(state\.PartialState|utils\.dataclasses\.DistributedType)`,
)

// dangerous matches a name, or a module with all that is in it, that runs code, loads more of
// it, or reaches files or the network.
var dangerous = anyOf(
	`builtins\.(eval|exec|execfile|compile|open|file|__import__|getattr|setattr|delattr|globals|locals|vars|apply|input|breakpoint)(\..*)?`,
	`(os|posix|nt|subprocess|_posixsubprocess|_winapi|commands|popen2|pty|sys|runpy|importlib|_frozen_importlib\w*|imp|_imp|zipimport|pkgutil|`+
		`ctypes|_ctypes|code|codeop|pdb|bdb|timeit|trace|profile|cProfile|pydoc|doctest|marshal|pickle|_pickle|cPickle|shelve|`+
		`shutil|webbrowser|socket|_socket|ssl|asyncio|multiprocessing|httplib|http\.client|urllib2|urllib3|urllib\.request|ftplib|smtplib|telnetlib|`+
		`requests|httpx|aiohttp|pip|ensurepip|venv|distutils|setuptools|idlelib|lib2to3|_osx_support|_aix_support)\..*`,
	`_?operator\.(attrgetter|methodcaller)`, `types\.(CodeType|FunctionType)`, `_?io\.(open|FileIO)`, `codecs\.open`, `platform\.(popen|_syscmd_\w+)`,
	`logging\.(FileHandler|config\..*)`, `pathlib\..*\.(open|write_text|write_bytes|read_text|read_bytes|unlink)`,
	`dill\.(_dill\.)?(loads?|_create_code|_create_function|_import_module|_eval_repr|_create_filehandle|_get_attr)`,
	`cloudpickle\.(.*\.)?(_make_function|_make_skel_func|_builtin_type|subimport|loads?)`,
	`torch\.((serialization\.|jit\.)?load|storage\._load_from_bytes|(hub|_dynamo|_inductor|utils\.(collect_env|bottleneck|cpp_extension))\..*)`,
	`numpy\.(load|testing\..*|f2py\..*|distutils\..*)`, `joblib\.(numpy_pickle\.)?load`, `pandas\.(io\.pickle\.)?read_pickle`, `yaml\.(unsafe_)?load`,
	`.*\.(__globals__|__builtins__|__subclasses__|__getattribute__|__code__)(\..*)?`,
)

var plainArray = anyOf(`\{'descr': '[<>|=][biufcSUMm]\d+(\[\w+\])?', 'fortran_order': (True|False), 'shape': \([\d, ]*\),? ?\}\s*`)

func anyOf(patterns ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?s:` + strings.Join(patterns, "|") + `)\z`) })
}

func classify(module, name string) Import {
	if module == "" || name == "" {
		return Import{Hidden, Dangerous}
	}
	if module == "__builtin__" {
		module = "builtins"
	}
	found := Import{module + "." + name, Unknown}
	// A dotted name walks through attributes, and so reaches whatever the module has imported.
	parts := strings.Split(name, ".")
	for i := range parts {
		if dangerous().MatchString(strings.Join(parts[i:], ".")) {
			found.Risk = Dangerous
		}
	}
	switch {
	case dangerous().MatchString(found.Name), slices.Contains(strings.Split(module, "."), "os"):
		found.Risk = Dangerous
	case len(parts) == 1 && harmless().MatchString(found.Name):
		found.Risk = Harmless
	}
	return found
}
