from flask import Flask, abort
from stock import Broken, Missing, look_up

app = Flask(__name__)
app.register_error_handler(Missing, lambda error: ("missing", 404))
app.register_error_handler(Broken, lambda error: ("sorry", 500))


@app.route("/gone")
def gone():
    abort(404)


@app.route("/sync/<how>")
def blocking(how):
    return look_up(how)


@app.route("/async/<how>")
async def awaiting(how):
    return look_up(how)
