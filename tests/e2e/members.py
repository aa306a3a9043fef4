"""Daemons that share one database, each through a link of its own."""

import time

import grpc
from postgres import Link
from web import Site

COUNTER = b"""(module
  (global $count (mut i32) (i32.const 0))
  (func (export "get") (result i32) (global.get $count))
  (func (export "next") (result i32)
    (global.set $count (i32.add (global.get $count) (i32.const 1)))
    (global.get $count)))"""


def module(number, padding=0):
    return f'(module (func (export "get") (result i32) (i32.const {number})))'.encode() + b" " * padding


class Members:
    def __init__(self, server, start_daemon, links):
        self.server, self.start_daemon = server, start_daemon
        self.schema = server.new_schema()
        self.links = links

    def start(self, **keys):
        """The daemon has its `link`."""
        link = Link(self.server.port)
        self.links.append(link)
        store = self.server.url(self.schema, link.port)
        daemon = self.start_daemon(**{"state_dir": None, "store": store, "http": ["http://127.0.0.1:0"], **keys})
        daemon.link = link
        return daemon

    def sql(self, text):
        return self.server.sql(text, self.schema)


class Web(Site):
    """A client for a daemon that is running already."""

    def __init__(self, daemon):
        self.urls = list(daemon.admin().GetDaemon().http_addresses)
        self.port = int(self.urls[0].rpartition(":")[2])


def outcome(function, *args, **fields):
    """The result, or the name of the status."""
    try:
        return function(*args, **fields)
    except grpc.RpcError as error:
        return error.code().name


def a_second_later():
    """What a fleet promises is about calls that begin after this, so a slow machine cannot fail the test."""
    time.sleep(1)
