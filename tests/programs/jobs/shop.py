from flask import Flask, request

app = Flask(__name__)


@app.get("/double")
def double():
    amount = request.args["amount"]
    doubled = amount * 2
    return str(doubled)
