from flask import Flask

app = Flask(__name__)


@app.route("/double/<int:number>")
def double(number):
    answer = number * 2
    return f"answer={answer}"  # @reply
