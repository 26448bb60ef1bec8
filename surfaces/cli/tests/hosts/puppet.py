"""An ACP agent that does what its prompt says: a list of messages to send. It answers with the replies."""
import json, sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        logins = [{"id": "key"}, {"id": "a", "type": "terminal"}, {"id": "b", "_meta": {"terminal-auth": {}}}]
        send(id=request["id"], result={"protocolVersion": 1, "authMethods": logins, "_meta": request["params"]})
    elif request["method"] == "session/prompt":
        replies = []
        for message in request["params"]["messages"]:
            send(**message)
            if "id" in message:
                reply = json.loads(sys.stdin.readline())
                replies.append(reply.get("result", reply.get("error")))
        open("own-tool", "w").close()
        send(id=request["id"], result={"stopReason": "end_turn", "replies": replies})
    else:
        send(id=request["id"], result=request)
