public class Leaky {
    record Account(String user, String password) {}

    static Object[] connect(String password) {
        String note = "ghp_" + ("Zq" + "7Xw").repeat(8);
        Account account = new Account("ada", password);
        String padded = ".".repeat(70) + note + ".".repeat(2000);
        return new Object[] {note, account, padded}; // @inside
    }

    public static void main(String[] args) {
        connect("Zq" + "7Xw-pass");
    }
}
