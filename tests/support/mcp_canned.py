"""An MCP server on stdio that gives the answers in the JSON file it is given, however odd they are."""

import json
import sys
from pathlib import Path


def answer(canned, method, params):
    if method == "initialize":
        facts = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        return facts | {"serverInfo": {"name": "canned", "version": "1"}, "instructions": canned.get("instructions")}
    if method == "tools/list":
        return canned["pages"].get(params.get("cursor", "first"))
    if method == "tools/call":
        return canned.get("result", {"content": [{"type": "text", "text": json.dumps(params["arguments"])}]})
    return None


if __name__ == "__main__":
    canned = json.loads(Path(sys.argv[1]).read_text())
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(canned, request["method"], request.get("params") or {})
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
