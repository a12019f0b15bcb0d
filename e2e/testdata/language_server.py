"""A language server whose every line that says BAD is an error. With "pull", it waits to be asked."""

import json
import os
import sys

texts, held, answers = {}, [], {}
pull = "pull" in sys.argv


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def faults(uri):
    lines = enumerate(texts[uri].splitlines())
    return [
        {"range": {"start": {"line": n, "character": 0}}, "message": line}
        for n, line in lines
        if "BAD" in line
    ]


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    method, params, id = message.get("method"), message.get("params", {}), message.get("id")
    uri = params.get("textDocument", {}).get("uri")
    if method is None:
        answers[id] = message["result"] if "result" in message else message["error"]["code"]
    elif method == "initialize":
        answers["root"] = params["rootUri"]
        send(id=id, result={"capabilities": {"hoverProvider": True, "diagnosticProvider": pull and {}}})
    elif method == "initialized":
        send(
            id="settings",
            method="workspace/configuration",
            params={"items": [{"section": "a.b"}, {"section": "c"}]},
        )
        send(id="odd", method="odd/request")
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        texts[uri] = params.get("contentChanges", [params["textDocument"]])[0]["text"]
        if not pull:
            found = {"uri": uri, "version": params["textDocument"]["version"], "diagnostics": faults(uri)}
            send(method="textDocument/publishDiagnostics", params=found)
    elif method == "textDocument/didClose":
        del texts[uri]
    elif method == "textDocument/diagnostic":
        send(id=id, result={"kind": "full", "items": faults(uri)})
    elif method == "textDocument/hover":
        send(id=id, result=texts[uri].splitlines()[params["position"]["line"]])
    elif method == "texts":
        send(id=id, result=sorted(texts.values()))
    elif method == "answers":
        send(id=id, result=answers)
    elif method == "hold":
        # Answers go out last first, once eight wait.
        held.append((id, params["n"]))
        for id, n in reversed(held if len(held) == 8 else []):
            send(id=id, result=n)
    elif method == "crash":
        print("out of \x1b[2Jluck", file=sys.stderr, flush=True)
        os._exit(3)
    elif method == "exit":
        break
    elif id is not None and method != "ignore":
        send(id=id, error={"code": -32601, "message": "no such method"})
