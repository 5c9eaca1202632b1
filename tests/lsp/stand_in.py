"""A language server with the habits that pyright lacks: location links, pushed diagnostics, and edits of its own."""
import json
import sys


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.flush()


def at(line, character):
    return {"start": {"line": line, "character": character}, "end": {"line": line, "character": character}}


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    method = message.get("method")
    if method == "initialize":
        send(id=message["id"], result={"capabilities": {}})
    elif method == "textDocument/didOpen":
        uri = message["params"]["textDocument"]["uri"]
        send(id="edit", method="workspace/applyEdit", params={"edit": {"changes": {uri: []}}})
    elif method is None:
        warning = {"range": at(0, 0), "severity": 2, "message": f"applied: {message['result']['applied']}"}
        send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": [warning]})
    elif method == "textDocument/implementation":
        send(id=message["id"], result=[{"targetUri": uri, "targetRange": at(2, 0), "targetSelectionRange": at(2, 4)}])
    elif "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "Unhandled method"})
