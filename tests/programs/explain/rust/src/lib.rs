struct Cart {
    price: i32,
    percent: i32,
}

impl Cart {
    fn total(&self) -> i32 {
        if self.percent == 0 {
            return self.price;
        }
        self.price - discount(self.price, self.percent)
    }
}

fn rate(percent: i32) -> i32 {
    percent.min(90) // @rate
}

fn discount(price: i32, percent: i32) -> i32 {
    if percent < 20 {
        return price * rate(percent) / 100;
    }
    price * (rate(percent) / 100) // @bug
}

fn shipping(weight: i32) -> i32 {
    if weight < 0 {
        panic!("negative weight"); // @raise
    }
    5
}

pub fn checkout(price: i32, percent: i32, weight: i32) -> i32 {
    Cart { price, percent }.total() + shipping(weight)
}

#[cfg(test)]
mod tests {
    use super::checkout;

    #[test]
    fn no_discount() {
        assert_eq!(checkout(100, 0, 1), 105);
    }

    #[test]
    fn big_discount_threshold() {
        assert_eq!(checkout(100, 19, 1), 86);
    }

    #[test]
    fn big_discount() {
        let small = checkout(100, 10, 1);
        let got = checkout(300, 25, 1);
        assert_eq!((small, got), (95, 230)); // @assert
    }

    #[test]
    fn small_discount() {
        assert_eq!(checkout(200, 5, 1), 195);
    }
}
