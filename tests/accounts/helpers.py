from h2o_pipeline.accounts import Turn

PASSWORD = "correct horse"
CHEAP_HASH = (16, 1, 1)


def put(user, collection, text, name="note.txt"):
    assert user.write(collection).add_text(text, name).status == "added"


def shown(user):
    return [view.name for view in user.collections()]


def chat_about(user, reply, **quotes):
    chat = user.chats.create("A chat")
    user.chats.append(chat, Turn("What does it say?", {"text": reply}), quotes)
    return chat
