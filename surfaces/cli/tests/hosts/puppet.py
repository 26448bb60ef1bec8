"""An ACP agent that does what its prompt says: a list of messages to send. It answers with the replies."""
import json, sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        logins = [{"id": "key"}, {"id": "a", "type": "terminal"}, {"id": "b", "_meta": {"terminal-auth": {}}}]
        can = {"mcpCapabilities": {"acp": True}}
        send(id=request["id"], result={"protocolVersion": 1, "authMethods": logins, "agentCapabilities": can, "_meta": request["params"]})
    elif request["method"] == "_half_a_character":
        send(id=request["id"], result={"text": "\ud83d"})
    elif request["method"] == "session/prompt":
        replies = []
        for message in request["params"]["messages"]:
            after = message.pop("after", None)
            send(**message)
            if after:
                send(**after)
            if "id" in message:
                reply = json.loads(sys.stdin.readline())
                replies.append(reply.get("result", reply.get("error")))
        open("own-tool", "w").close()
        send(id=request["id"], result={"stopReason": "end_turn", "replies": replies})
    else:
        send(id=request["id"], result=request)
