import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from service.workers.pipe import Pipe


@pytest.fixture
def sockets():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield ours, theirs


def test_messages_of_any_size_arrive_whole_and_in_order(sockets):
    messages = [[bytes(range(256)) * 20_000, b"short"], None, "the next"]
    with closing(Pipe(sockets[0])) as ours, closing(Pipe(sockets[1])) as theirs, ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: list(map(theirs.send, messages)))
        assert [ours.receive() for _ in messages] == messages


def test_a_checkpoint_crosses_once_and_comes_back_as_itself(sockets, store):
    checkpoint = store.default("disc-cup")
    edited = replace(checkpoint, manifest=checkpoint.manifest.model_copy(update={"terms": "Others."}))
    with closing(Pipe(sockets[0])) as ours, closing(Pipe(sockets[1])) as theirs:
        ours.send([checkpoint, checkpoint, edited])
        first, again, other = theirs.receive()
        assert first is again
        assert (first.manifest, other.manifest) == (checkpoint.manifest, edited.manifest)
        theirs.send([other, first])
        assert len(sockets[0].recv(1000, socket.MSG_PEEK)) < 50
        assert ours.receive() == [edited, checkpoint]  # checkpoints are equal only if they are one object


@pytest.mark.parametrize("sent", [0, 1, 20, 100_000])
def test_a_sender_that_dies_within_a_message_ends_the_wait(sockets, sent):
    ours, theirs = sockets
    with closing(Pipe(ours)) as pipe, ThreadPoolExecutor(1) as thread:
        receiving = thread.submit(pipe.receive)
        theirs.sendall(pickle.dumps(["text", bytes(200_000)], 5)[:sent])
        theirs.close()
        assert isinstance(receiving.exception(), EOFError)
