package shop;

public class Cart {
    public static int total(int gross, int percent) {
        int cut = 0; // @total
        if (percent > 0) {
            cut = gross * (percent / 100); // @bug
        }
        return gross - cut;
    }

    public static void main(String[] args) {
        System.out.println("total " + total(30, 0));
    }
}
